"""`stockade run` saves plots and tables."""

import json

import pytest
from PIL import Image

pytestmark = pytest.mark.tiers("process", reason="the default policy moves there")

SHOW = ["run", "-c", "from PIL import Image\nImage.new('RGB', (3, 2), 'red').show()"]


def test_a_display_is_saved_under_a_new_name_and_never_through_a_link(cli):
    kept = cli.write("stockade-displays/display-1.png", "kept")
    (kept.parent / "display-2.png").symlink_to(cli.folder / "canary")
    done = cli(*SHOW)
    assert (done.returncode, done.stdout) == (0, b"")
    assert done.stderr == b"stockade: saved stockade-displays/display-3.png\n"
    with Image.open(kept.parent / "display-3.png") as image:
        assert (image.size, image.getpixel((0, 0))) == ((3, 2), (255, 0, 0))
    assert (kept.read_text(), (cli.folder / "canary").exists()) == ("kept", False)


def test_a_link_in_place_of_the_folder_is_followed_only_if_the_user_names_it(cli):
    (cli.folder / "elsewhere").mkdir()
    (cli.folder / "stockade-displays").symlink_to("elsewhere")
    done = cli(*SHOW)
    assert (done.returncode, list((cli.folder / "elsewhere").iterdir())) == (125, [])
    assert b"--displays" in done.stderr
    assert cli(*SHOW, "--displays", "stockade-displays").returncode == 0
    assert (cli.folder / "elsewhere/display-1.png").is_file()


def test_json_holds_displays_and_saves_them_only_on_request(cli):
    (display,) = json.loads(cli(*SHOW, "--json").stdout)["displays"]
    assert (display["mime"], display["data"]["$type"]) == ("image/png", "bytes")
    assert cli("run", "-c", "1").returncode == 0
    assert not (cli.folder / "stockade-displays").exists()
    assert json.loads(cli(*SHOW, "--json", "--displays", "a/b").stdout)["ok"]
    assert (cli.folder / "a/b/display-1.png").is_file()
