from pathlib import Path


def peak_megabytes() -> int:
    """This process's largest resident size, on Linux. getrusage's would be inherited from the parent."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024
