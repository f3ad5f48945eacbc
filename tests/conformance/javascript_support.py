"""What the JavaScript tests share."""

import shutil


def on_node(tier):
    """Otherwise the engine is QuickJS: in WASM, or as stockade-js."""
    return tier != "wasm" and shutil.which("node") is not None


def value(box, code, **options):
    result = box.run(code, "javascript", **options)
    assert result.ok, str(result)
    return result.value
