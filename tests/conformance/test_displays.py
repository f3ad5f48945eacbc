"""Rich results: figures, images, tables and the `_repr_*_` conventions."""

import io

import pytest
from PIL import Image

import stockade

needs_packages = pytest.mark.tiers("linux", reason="needs packages with native code")


def shown(result):
    assert (result.error, result.stderr) == (None, "")
    return [(display.mime, display.data) for display in result.displays]


def images(result):
    assert {mime for mime, _ in shown(result)} <= {"image/png"}
    return [Image.open(io.BytesIO(data)).convert("RGB") for _, data in shown(result)]


def colours(result):
    """Names the pure colours in each image."""
    names = {(255, 0, 0): "r", (0, 0, 255): "b"}
    found = [{colour for _, colour in image.getcolors(1 << 20)} for image in images(result)]
    return ["".join(name for colour, name in names.items() if colour in each) for each in found]


@pytest.mark.parametrize(
    ("method", "answer", "expected"),
    [
        ("_repr_html_", "'<b>é</b>'", ("text/html", "<b>é</b>")),
        ("_repr_markdown_", "'# a'", ("text/markdown", "# a")),
        ("_repr_latex_", "'$a$'", ("text/latex", "$a$")),
        ("_repr_svg_", "'<svg/>'", ("image/svg+xml", "<svg/>")),
        ("_repr_json_", "{'a': 1}", ("application/json", '{"a": 1}')),
        ("_repr_png_", "b'\\xff', {'width': 1}", ("image/png", b"\xff")),
        ("_repr_jpeg_", "'/w=='", ("image/jpeg", b"\xff")),
        ("_repr_mimebundle_", "{'text/plain': 'a', 'text/html': 'b'}", ("text/html", "b")),
    ],
)
def test_the_last_expression_is_shown_by_its_own_method(box, method, answer, expected):
    result = box.run(f"class A:\n    def {method}(self, **_): return {answer}\nA()")
    assert shown(result) == [expected]
    assert isinstance(result.value, stockade.Opaque)
    assert shown(box.run("A")) == shown(box.run("a = A()")) == []


def test_display_shows_the_richest_form_and_prints_all_but_images(box):
    result = box.run(
        "class A:\n    def __init__(self, png): self.png = png\n"
        "    def __repr__(self): return 'an A'\n    def _repr_png_(self): return self.png\n"
        "    def _repr_html_(self): return '<i>'\n"
        "display(A(b'1'), A(None))\ndisplay([1], 'text')"
    )
    assert shown(result) == [("image/png", b"1"), ("text/html", "<i>")]
    assert result.stdout == "an A\n[1]\ntext\n"


@pytest.mark.parametrize(("answer", "reason"), [("1 / 0", "ZeroDivision"), ("5", "TypeError")])
def test_a_failing_method_is_only_a_warning(box, answer, reason):
    result = box.run(f"class A:\n    def _repr_png_(self): return {answer}\nA()")
    assert (result.status, result.displays) == ("ok", [])
    assert reason in result.stderr


def test_an_object_that_claims_every_attribute_is_not_asked(box):
    result = box.run("class A:\n    def __getattr__(self, name): return print\nA()")
    assert (shown(result), result.stdout) == ([], "")


def test_displays_come_with_a_failure_too(box):
    result = box.run("class A:\n    def _repr_html_(self): return 'a'\ndisplay(A())\n1 / 0")
    assert (result.status, len(result.displays)) == ("error", 1)


@needs_packages
def test_each_figure_is_shown_once(make_box, slowdown):
    box = make_box({"limits": {"timeout": 30 * slowdown}})
    # One sandbox serves all cases, because importing matplotlib takes seconds.
    setup = "import matplotlib, matplotlib.pyplot as plt\ndef bar(c): plt.bar(0, 1, color=c)"
    assert box.run(setup).ok
    for code, expected in {
        "bar('r')\nplt.show()\nbar('b')\nplt.show(block=True)": ["r", "b"],
        "bar('r')\nplt.figure()\nbar('b')": ["r", "b"],
        "bar('r')\nplt.gcf()": ["r"],
        "bar('r')\nplt.gcf().show()\nplt.show()": ["r"],
        "bar('r')\ndisplay(plt.gcf())\nplt.bar(1, 1, color='b')": ["r", "rb"],
        "bar('r')\nplt.savefig('a.png')\nplt.close()": [],
        "plt.figure()\nNone": [],
        "matplotlib.use('Agg')\nbar('b')\nplt.show()\nfigure = plt.figure()\nbar('r')": ["b", "r"],
        "figure": ["r"],
    }.items():
        result = box.run(code)
        assert colours(result) == expected, code
        assert set(result.files) <= {"/workspace/a.png"}
    assert box.run("bar('r')\n1 / 0").displays == []
    assert colours(box.run("bar('b')")) == ["b"]


@needs_packages
@pytest.mark.parametrize("use", ["image", "display(image)", "image.show()"])
def test_a_pil_image_is_shown(box, use):
    result = box.run(f"from PIL import Image\nimage = Image.new('RGB', (3, 2), 'red')\n{use}")
    assert (colours(result), images(result)[0].size) == (["r"], (3, 2))


@needs_packages
def test_a_data_frame_is_a_table_for_people_and_text_for_a_model(box):
    box.run("import pandas as pd\ndf = pd.DataFrame({f'column_{i}': ['<a>'] for i in range(25)})")
    for code in ("df", "display(df)"):
        result = box.run(code)
        [(mime, table)] = shown(result)
        assert mime == "text/html"
        assert table.count("<td>&lt;a&gt;</td>") == 25
        assert all(f"column_{i}" in str(result) for i in range(25))
    assert len(str(box.run("pd.DataFrame({'a': range(10**6)})"))) < 1000
