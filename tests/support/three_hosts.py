"""The manual's machines that share no folder, set up by its own commands, and faults for them."""

import re
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from distributed import Client
from hosts import REPOSITORY, Machine, hosts
from lab import PATIENCE, eventually
from servers import background, s3_server

from pretextlab.endpoints.certificate import security

SECTION = "## Machines that share no folder"
PEM = ".config/dask/dask.pem"
HOME = ".local/share/pretextlab"


def commands_of_the_manual(scheduler):
    text = (REPOSITORY / "docs/how-to/clusters.md").read_text()
    section = text.split(SECTION)[1].split("\n## ")[0]
    filled = re.sub(r"(?<=//)SCHEDULER", scheduler, section).replace("BUCKET", "lab")
    filled = filled.replace("deployments/dask/", f"{REPOSITORY}/deployments/dask/")
    return re.findall(r"```sh\n(.*?)```", filled, re.DOTALL)


@dataclass
class Site:
    driver: Machine
    workers: list[Machine]
    scheduler: Client
    s3: psutil.Process
    folder: Path
    exports: str = ""

    def start(self, machine, script, log):
        output = self.folder / f"{log}.log"
        return background(machine.command(script), output, env=machine.variables)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def entries_from(self, machine):
        """The entries of the store that this machine has uploaded, by the S3 server's log."""
        upload = rf"^{machine.host.address} .*PUT /lab/store/(\w+/\w+)/manifest.json.*\" 200"
        return re.findall(upload, self.log("moto"), re.MULTILINE)

    def address_of(self, machine):
        """Its worker's, or None while the scheduler has none."""
        prefix = f"tls://{machine.host.address}:"
        return next((at for at in self.scheduler.nthreads() if at.startswith(prefix)), None)

    def steps_on(self, machine):
        keys = self.scheduler.processing().get(self.address_of(machine), ())
        return {key for key in keys if re.fullmatch(r"\w+-[0-9a-f]{32}", str(key))}

    def strike(self, machine, fault, run):
        """Call `fault` amid a machine's steps, once both workers have stored some. Returns them."""
        while True:
            assert run.poll() is None, f"the run has ended:\n{self.log('run')}"
            have_worked = all(map(self.entries_from, self.workers))
            if not (have_worked and (steps := self.steps_on(machine))):
                time.sleep(0.05)
                continue
            # No step can end while the store keeps it waiting.
            self.s3.suspend()
            try:
                time.sleep(0.5)
                if steps := steps & self.steps_on(machine):
                    fault()
                    return steps
            finally:
                self.s3.resume()

    def run_with_faults(self, script, seconds, meanwhile):
        """Run `script` on the driver. The first worker is cut off, and the second is killed.

        The second dies once it has taken over, so only the first, when it is back, can end the run.
        `meanwhile` starts work for the time of the cut, and its result is returned.
        """
        cut, killed = self.workers
        with self.start(self.driver, f"{self.exports}\n{script}", "run") as run:
            interrupted = self.strike(cut, cut.host.cut_off, run)
            since, before = time.monotonic(), len(self.entries_from(cut))
            started = meanwhile()
            eventually(lambda: not self.address_of(cut) or run.poll() is not None)
            given_up = time.monotonic() - since
            lost = self.strike(killed, killed.host.kill, run)
            time.sleep(max(0, since + seconds - time.monotonic()))
            assert run.poll() is None, self.log("run")
            assert not self.scheduler.nthreads() and len(self.entries_from(cut)) == before
            cut.host.reconnect()
            lasted = time.monotonic() - since
            eventually(lambda: self.address_of(cut), seconds=120)
            rejoined = time.monotonic() - since
            assert run.wait(PATIENCE) == 0, self.log("run")
        assert len(self.entries_from(cut)) > before
        assert not [*(cut.home / HOME).glob("mirrors/*/.drafts/*")]
        print(
            f"\nCut off for {lasted:.0f} s in {_names(interrupted)}; given up at {given_up:.0f} s, "
            f"back at {rejoined:.0f} s, done at {time.monotonic() - since:.0f} s. It stored "
            f"{before} entries before and {len(self.entries_from(cut)) - before} after. The other "
            f"stored {len(self.entries_from(killed))}, and was killed in {_names(lost)}."
        )
        return started


def _names(keys):
    return ", ".join(sorted(key.partition("-")[0] for key in keys))


def _s3_certificate(folder, address):
    pem, names = folder / "s3.pem", f"subjectAltName=IP:{address}"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", pem]
    command = ["openssl", "req", "-x509", *key, "-subj", "/CN=s3", "-addext", names, "-out", pem]
    subprocess.run(command, check=True, capture_output=True)
    return pem


@contextmanager
def three_hosts(folder, databases, **variables):
    """`databases` is a home that has them empty. The S3 server is on neither of the hosts."""
    with ExitStack() as stack:
        here, found = stack.enter_context(hosts(3))
        pem, before = _s3_certificate(folder, here), set(psutil.Process().children())
        variables |= stack.enter_context(s3_server(folder, here, pem))
        (s3,) = set(psutil.Process().children()) - before
        variables["AWS_CA_BUNDLE"] = "/s3.pem"
        names = ("driver", "first", "second")
        driver, *workers = machines = [
            Machine(host, folder / name, variables) for host, name in zip(found, names, strict=True)
        ]
        certify, name_it, scheduler, worker, up, _ = commands_of_the_manual(driver.host.address)
        driver.run(certify)
        for machine in workers:
            shutil.copytree(driver.home / ".config", machine.home / ".config")
        for machine in machines:
            shutil.copy(pem, machine.disk)
            machine.run(name_it)
        shutil.copytree(databases, driver.home / HOME)
        site = Site(driver, workers, None, s3, folder, up.splitlines()[0])
        stack.enter_context(site.start(driver, scheduler, "scheduler"))
        for machine in workers:
            stack.enter_context(site.start(machine, worker, machine.name))
        for host in found:
            stack.callback(host.kill)
        driver.run(up)
        address, trusted = f"tls://{driver.host.address}:8786", security(driver.home / PEM)
        client = Client(address, security=trusted, set_as_default=False)
        site.scheduler = stack.enter_context(client)
        site.scheduler.wait_for_workers(2, PATIENCE)
        yield site
