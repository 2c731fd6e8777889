# One folder with both programs, on every system. Run it where the project and PyInstaller are installed.
import sys
from fnmatch import fnmatch
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

sys.path.insert(0, SPECPATH)

import icons
from notices import write_notices

from siwc_desktop import APP_NAME, RESOURCES, __version__

HERE, WORK = Path(SPECPATH), Path(workpath)

# Hooks and optional imports would bring these in. readline is under the GPL.
UNUSED_MODULES = [
    "PySide6.QtDBus", "PySide6.QtOpenGL", "_distutils_hack", "curses", "pkg_resources",
    "pydoc_data", "pygments", "readline", "rich", "setuptools", "tkinter", "unittest",
]
UNUSED_QT = [
    "*/plugins/egldeviceintegrations/*", "*/plugins/generic/*", "*/plugins/xcbglintegrations/*", "*qgtk3*",
    "*qeglfs*", "*Qt6EglF*", "*qlinuxfb*", "*qminimal*", "*qvkkhrdisplay*", "*qvnc*", "*virtualkeyboard*",
    "*qpdf*", "*qjpeg*", "*qtga*", "*qtiff*", "*qwbmp*", "*qwebp*", "*Qt6Qml*", "*Qt6Quick*",
    "*opengl32sw*", "*/plugins/networkinformation/*", "*/plugins/tls/*",
]
# Python's own needs, and the X helpers that desktops often lack. Graphics, font and D-Bus libraries must be
# the user's, to match their drivers and configuration.
SYSTEM_LIBRARIES = [
    "libbz2.*", "libcrypto.*", "libexpat.*", "libffi.*", "liblzma.*", "libsqlite3.*", "libssl.*",
    "libxcb-cursor.*", "libxcb-icccm.*", "libxcb-image.*", "libxcb-keysyms.*", "libxcb-render-util.*",
    "libxcb-util.*",
]

analysis = Analysis(
    [str(HERE / "start_window.py"), str(HERE / "start_command.py")],
    # Pages and commands are imported by name.
    hiddenimports=collect_submodules("siwc_desktop"),
    # The manual is among the data files of the installed wheel.
    datas=[(RESOURCES, "siwc_desktop/resources"), *collect_data_files("siwc_desktop", excludes=["resources"])],
    excludes=UNUSED_MODULES,
)


def is_used(entry):
    path = Path(entry[0])
    if "translations" in path.parts:
        return path.name == "qtbase_zh_CN.qm"
    return not any(fnmatch(path.as_posix(), pattern) for pattern in UNUSED_QT)


analysis.binaries = list(filter(is_used, analysis.binaries))
analysis.datas = list(filter(is_used, analysis.datas))
system_libraries = []
if sys.platform == "linux":
    analysis.exclude_system_libraries(SYSTEM_LIBRARIES)
    sources = (Path(source) for _, source, _ in analysis.binaries)
    system_libraries = [each for each in sources if str(each).startswith(("/lib", "/usr/lib"))]

modules = {name.partition(".")[0] for name, _, _ in analysis.pure}
write_notices(WORK / "licenses", modules, system_libraries)
licences = Tree(WORK / "licenses", prefix="licenses")
archive = PYZ(analysis.pure)


def windows_details(name):
    from PyInstaller.utils.win32 import versioninfo as info

    numbers = (*map(int, __version__.split(".")[:3]), 0)
    texts = {"ProductName": APP_NAME, "FileDescription": APP_NAME, "OriginalFilename": f"{name}.exe"}
    texts |= {"FileVersion": __version__, "ProductVersion": __version__}
    table = info.StringTable("040904B0", [info.StringStruct(*each) for each in texts.items()])
    parts = [info.StringFileInfo([table]), info.VarFileInfo([info.VarStruct("Translation", [0x409, 1200])])]
    version = info.VSVersionInfo(info.FixedFileInfo(filevers=numbers, prodvers=numbers), parts)
    return {"version": version, "icon": str(icons.write_ico(WORK / "siwc-desktop.ico"))}


def program(name, without, console):
    scripts = [script for script in analysis.scripts if script[0] not in without]
    details = windows_details(name) if sys.platform == "win32" else {}
    return EXE(archive, scripts, exclude_binaries=True, name=name, console=console, upx=False, **details)


window = program("siwc-desktop", {"start_command"}, console=False)
# PyInstaller's Qt hook would load Qt into the bridge.
command = program("siwc", {"start_window", "pyi_rth_pyside6"}, console=True)
folder = COLLECT(command, window, analysis.binaries, analysis.datas, licences, name="siwc-desktop", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name=f"{APP_NAME}.app",
        icon=str(icons.write_icns(WORK / "siwc-desktop.icns")),
        bundle_identifier="local.siwc.desktop",
        version=__version__,
        info_plist={
            "CFBundleExecutable": "siwc-desktop",
            "CFBundleLocalizations": ["en", "zh_CN"],
            "LSApplicationCategoryType": "public.app-category.developer-tools",
            "LSBackgroundOnly": False,
            "NSHighResolutionCapable": True,
        },
    )
