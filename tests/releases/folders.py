def files_in(folder, pattern="*.*"):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob(pattern)}
