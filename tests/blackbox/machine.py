"""An emulated Debian machine with systemd as its first process, a processor without AVX, and no way out."""

import platform
import shutil
import subprocess
import time

from harness import free_port

MAIL_SERVER, HOST = "10.0.2.25", "10.0.2.2"
NETWORK = "[Match]\nName=e*\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\n"
MARK = "status of the command:"


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make_disk(package, kept, folder):
    """A minimal root, kept between runs, with what the package depends on and the package itself in /root."""
    root, disk = kept / "root", folder / "disk"
    if not (root / "vmlinuz").exists():
        shutil.rmtree(root, ignore_errors=True)
        release = platform.freedesktop_os_release()["VERSION_CODENAME"]
        kept.mkdir(exist_ok=True)
        run(
            "debootstrap",
            "--variant=minbase",
            "--include=systemd-sysv,udev,dbus,linux-image-cloud-amd64",
            release,
            root,
        )
    depends = run("dpkg-deb", "--field", package, "Depends").strip()
    run("chroot", root, "apt-get", "satisfy", "-y", "--no-install-recommends", depends)
    run("chroot", root, "systemctl", "enable", "systemd-networkd")
    (root / "etc/systemd/network/guest.network").write_text(NETWORK)
    shutil.copy(package, root / "root/epidwatch.deb")
    run("mke2fs", "-q", "-t", "ext4", "-d", root, disk, "4G")
    return root, disk


class Machine:
    """Its DICOM port is `port` on this machine's loopback, and MAIL_SERVER is the mail catcher."""

    def __init__(self, root, disk, mail):
        self.port, self.pages_port = free_port(), free_port()
        network = [
            "user,model=virtio-net-pci,restrict=on",
            f"hostfwd=tcp:127.0.0.1:{self.port}-:11112",
            f"hostfwd=tcp:127.0.0.1:{self.pages_port}-:8443",
            f"guestfwd=tcp:{MAIL_SERVER}:25-cmd:nc 127.0.0.1 {mail.port}",
        ]
        self._command = [
            *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "1500", "-display", "none"),
            *("-kernel", root / "vmlinuz", "-initrd", root / "initrd.img"),
            *("-append", "root=/dev/vda rw console=ttyS0 systemd.debug_shell=ttyS1"),
            *("-drive", f"file={disk},format=raw,if=virtio", "-nic", ",".join(network)),
            *("-serial", f"file:{disk.with_name('console')}", "-serial", "stdio"),
        ]
        self.switch_on()

    def switch_on(self):
        self._qemu = subprocess.Popen(
            ["timeout", "--foreground", "1800", *self._command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self._read_until("# ")
        self._qemu.stdin.write(b"stty -echo; PS1= PS2= exec dash\n")
        time.sleep(2)  # What is typed before the change of shell would be lost.
        self.shell("systemctl is-system-running --wait || true")

    def cut_power(self):
        """Whatever the machine had only in its page cache is lost."""
        with self._qemu:
            self._qemu.terminate()

    def _read_until(self, end):
        text = b""
        while not text.endswith(end.encode()):
            more = self._qemu.stdout.read(1)
            assert more, f"the machine has stopped after {text}"
            text += more
        return text.decode().removesuffix(end).replace("\r", "")

    def shell(self, command, status=0):
        """Runs it as root, and returns its output."""
        self._qemu.stdin.write(
            f"(set -e; {command}\n) </dev/null >/run/said 2>&1; s=$?; cat /run/said; echo {MARK}$s\n".encode()
        )
        output = self._read_until(MARK)
        assert int(self._read_until("\n")) == status, output
        return output
