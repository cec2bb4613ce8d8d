"""Public data sets by name, downloaded from their makers and checked."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Download:
    base_url: str
    sha256: dict[str, str]  # by file name


DOWNLOADS = {
    # Wang, Chen and Li, "Collaborative Topic Regression with Social Regularization", IJCAI 2013.
    "citeulike-t": Download(
        "https://raw.githubusercontent.com/js05212/citeulike-t/"
        "4f103c6ea0fe407b23be230837b65517e613c34a/",
        {
            "mult.dat": "5ed81e6fdbf8d475122d4a18d622202571ac80f27be017e194a1957da585283d",
            "users.dat": "02d5d429b2c0362e0ed79f6ef204666b4092563d21493abf4dfb521e8a7078bf",
            "vocabulary.dat": "d58f0e6ce40da9e57c7ad6bbb2d0f1351730e3ecfcbbdf14eec07d493ce539e1",
        },
    ),
}


def find_files(data: str) -> tuple[Path, Path, Path | None]:
    """Return the items, ratings and users files of a folder, or of a data set that has a name."""
    folder = Path(data).expanduser()
    if not folder.is_dir():
        folder = fetch(data)
    if (folder / "mult.dat").exists():
        return folder / "mult.dat", folder / "users.dat", None
    items, ratings, users = (
        min(folder.glob(f"{stem}.*"), default=None) for stem in ("items", "ratings", "users")
    )
    if items is None or ratings is None:
        raise ValueError(
            f"{folder} holds no data set. It needs items.csv and ratings.csv, or mult.dat, "
            "vocabulary.dat and users.dat. Name other files with --items and --ratings."
        )
    return items, ratings, users


def fetch(name: str) -> Path:
    """Return the folder that holds a data set, after downloading what is missing or damaged."""
    if name not in DOWNLOADS:
        raise ValueError(
            f"{name!r} is neither a folder nor a known data set. Pass a folder, or one of: "
            f"{', '.join(DOWNLOADS)}."
        )
    import pooch

    download = DOWNLOADS[name]
    store = pooch.create(
        path=pooch.os_cache("svd-regularizer"),
        env="SVD_REGULARIZER_DATA",
        base_url=download.base_url,
        registry={f"{name}/{file}": digest for file, digest in download.sha256.items()},
        urls={f"{name}/{file}": download.base_url + file for file in download.sha256},
    )
    for file in download.sha256:
        try:
            store.fetch(f"{name}/{file}")
        except (OSError, ValueError) as error:
            raise OSError(
                f"Could not download {download.base_url}{file}: {error} Check the connection, or "
                f"put {', '.join(download.sha256)} in a folder and pass that folder."
            ) from error
    return Path(store.abspath, name)
