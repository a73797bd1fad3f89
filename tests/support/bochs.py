"""Runs an x86-64 Linux program on an emulated Ice Lake CPU, which has AVX-512.

Usage: PYTHONPATH=tools python tests/support/bochs.py PROGRAM [ARGUMENT...]

The program receives the environment variables that start with TEST_.
"""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import tty
from pathlib import Path

from build_helpers import run_command
from presets import configure_trixie_apt, get_build_directory, install_from_debian

TIMEOUT_SECONDS = 1800

# Bochs 3.0 from Debian 13 with its libraries, since 2.7 mishandles XSAVE, which disables AVX.
HOST_PACKAGES = """bochs bochs-term bochsbios vgabios libc6 libgcc-s1 libstdc++6 libltdl7
    libncurses6 libncursesw6 libreadline8t64 libsamplerate0 libtinfo6"""
GUEST_PACKAGES = "busybox-static isolinux syslinux-common"

# Linux cannot use XSAVEC (321), XSAVES (323), FSRM or protection keys as Bochs emulates them.
ISOLINUX_CONFIG = """default linux
label linux
kernel /vmlinuz
append initrd=/initrd console=ttyS0,115200 quiet mitigations=off clearcpuid=321,323,fsrm nopku
"""
BOCHS_CONFIG = """megs: 512
cpu: model=corei7_icelake_u, ips=50000000
clock: sync=none
romimage: file={root}/usr/share/bochs/BIOS-bochs-latest
vgaromimage: file={root}/usr/share/bochs/VGABIOS-lgpl-latest
display_library: term
plugin_ctrl: speaker=0
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=/dev/stdout
log: /dev/null
panic: action=fatal
"""


def fetch_packages():
    """Unpacks the packages under build/, once, and returns their root directory."""
    directory = get_build_directory("bochs")
    if not (directory / "root").exists():
        options = configure_trixie_apt(directory, "deb")
        dependencies = run_command("apt-cache", *options, "depends", "linux-image-cloud-amd64")
        kernel = re.search(r"Depends: (linux-image-\S+)", dependencies)[1]
        packages = [*HOST_PACKAGES.split(), *GUEST_PACKAGES.split(), kernel]
        run_command("apt-get", *options, "download", *packages, cwd=directory)
        for package in directory.glob("*.deb"):
            run_command("dpkg-deb", "--extract", package, directory / "unpacked")
            package.unlink()
        (directory / "unpacked").rename(directory / "root")
    return directory / "root"


def build_boot_image(root, directory, commands, variables):
    """Writes boot.iso, whose init process runs each command and prints its exit status."""
    initrd, iso = directory / "initrd", directory / "iso"
    (initrd / "lib64").mkdir(parents=True)
    iso.mkdir()

    busybox = shutil.copy(root / "usr/bin/busybox", initrd)
    script = ["#!/busybox sh", "export LD_LIBRARY_PATH=/lib64"]
    script += [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    for program, *arguments in commands:
        shutil.copy(program, initrd)
        for library in re.findall(r"(/\S+) \(0x", run_command("ldd", program)):
            shutil.copy(library, initrd / "lib64")
        script += [shlex.join([f"/{Path(program).name}", *arguments]), 'echo "exit status: $?"']
    (initrd / "init").write_text("\n".join([*script, "/busybox sleep 60\n"]))
    (initrd / "init").chmod(0o755)
    run_command("sh", "-c", 'find . | "$0" cpio -o -H newc > ../iso/initrd', busybox, cwd=initrd)

    shutil.copy(next(root.glob("boot/vmlinuz-*")), iso / "vmlinuz")
    shutil.copy(root / "usr/lib/ISOLINUX/isolinux.bin", iso)
    shutil.copy(root / "usr/lib/syslinux/modules/bios/ldlinux.c32", iso)
    (iso / "isolinux.cfg").write_text(ISOLINUX_CONFIG)
    install_from_debian("xorriso", "xorriso")
    options = ["-b", "isolinux.bin", "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table"]
    run_command("xorriso", "-as", "mkisofs", *options, "-o", directory / "boot.iso", iso)


def drain_terminal(path):
    """Discards the screen output. Bochs blocks once its pseudoterminal's buffer is full."""
    with contextlib.suppress(OSError), open(os.open(path, os.O_NOCTTY), "rb") as terminal:
        tty.setraw(terminal)
        while terminal.read1():
            pass


def run_in_bochs(commands, **variables):
    """Returns (exit status, output) for each command, and prints the output as it arrives."""
    install_from_debian("gtk-launch", "libgtk-3-bin")  # Bochs links GTK, whatever its display
    root = fetch_packages()
    libraries = root / "usr/lib/x86_64-linux-gnu"
    bochs = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    bochs += [root / "usr/bin/bochs-bin", "-q", "-f", "bochsrc"]
    results, output = [], ""
    with tempfile.TemporaryDirectory() as directory:
        build_boot_image(root, Path(directory), commands, variables)
        Path(directory, "bochsrc").write_text(BOCHS_CONFIG.format(root=root))
        process = subprocess.Popen(
            bochs,
            cwd=directory,
            env={"LTDL_LIBRARY_PATH": libraries / "bochs/plugins", "TERM": "vt100"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        timer = threading.Timer(TIMEOUT_SECONDS, process.kill)
        timer.start()
        try:
            for line in process.stdout:
                if not re.match(r"\d+i\[", line):  # Bochs's informational log
                    output += line
                    print(line, end="", flush=True)
                if screen := re.search(r'connected to screen "(.+)"', line):
                    threading.Thread(target=drain_terminal, args=[screen[1]], daemon=True).start()
                elif status := re.search(r"exit status: (\d+)$", line):
                    results.append((int(status[1]), output))
                    output = ""
                    if len(results) == len(commands):
                        return results
                elif "Kernel panic" in line:
                    break
        finally:
            timer.cancel()
            process.kill()
            process.communicate()
    raise RuntimeError(f"Bochs failed or exceeded {TIMEOUT_SECONDS} s in {commands[len(results)]}")


if __name__ == "__main__":
    test_variables = {name: value for name, value in os.environ.items() if name.startswith("TEST_")}
    [(exit_status, _)] = run_in_bochs([sys.argv[1:]], **test_variables)
    sys.exit(exit_status)
