"""Whether Chromium can draw on a real GPU, which is many times as fast for a WebGL game."""

import os
import re
import sys
from contextlib import closing
from pathlib import Path

from playwright.sync_api import Browser

RENDERER = """() => {
    const gl = document.createElement('canvas').getContext('webgl');
    const details = gl?.getExtension('WEBGL_debug_renderer_info');
    return gl ? gl.getParameter(details?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER) : '';
}"""
_SOFTWARE = re.compile("swiftshader|llvmpipe|lavapipe|softpipe|software", re.IGNORECASE)
_DEVICES = "dri/renderD*", "nvidiactl"


def may_have_a_gpu() -> bool:
    devices = (device for pattern in _DEVICES for device in Path("/dev").glob(pattern))
    return sys.platform == "darwin" or any(os.access(device, os.W_OK) for device in devices)


def is_hardware(renderer: str) -> bool:
    return bool(renderer) and not _SOFTWARE.search(renderer)


def draws_on_hardware(browser: Browser) -> bool:
    with closing(browser.new_page()) as page:
        return is_hardware(page.evaluate(RENDERER))
