"""Public benchmarks, downloaded from their publishers."""

import hashlib
import logging
import re
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from roomprint.core.errors import RoomprintError

log = logging.getLogger(__name__)

LARGEST_DOWNLOAD = 200 << 20
LARGEST_UNPACKED = 2 << 30


@dataclass(frozen=True)
class Dataset:
    about: str
    credit: str
    licence: str
    url: str
    members: str  # a pattern for the archive's wanted files, whose one group is the path to keep each under
    sha256: Mapping[str, str]  # by the archive's name, or by kept path
    survey: str  # a pair to start with
    test: str | None

    @property
    def archive(self) -> str:
        return self.url.rpartition("/")[2]


DATASETS = {
    "ujiindoorloc": Dataset(
        "Three buildings, 520 access points, 25 phones",
        "Torres-Sospedra et al. 2014, doi:10.24432/C5MS59",
        "CC BY 4.0",
        "https://archive.ics.uci.edu/static/public/310/ujiindoorloc.zip",
        r"((?:training|validation)Data\.csv)",
        {
            "trainingData.csv": "45ca0128bd12019c976bb4793e407c979c82995d7a5940ab7288620247905168",
            "validationData.csv": "5f90c536648cd657b2c516d20c4e0968d4003279ea6bd5d5d5322d3f1e8905c0",
        },
        "trainingData.csv",
        "validationData.csv",
    ),
    "tampere": Dataset(
        "One building of five floors, crowdsourced with 21 devices",
        "Lohan et al. 2017, doi:10.5281/zenodo.1001662",
        "CC BY 4.0",
        "https://zenodo.org/records/1001662/files/DISTRIBUTED_OPENSOURCE_version2.zip",
        r"FINGERPRINTING_DB/((?:Training|Test)_\w+\.csv|README\.txt)",
        {
            "Training_rss_21Aug17.csv": "3bafbedc75fa14d4e96a351ca053884eec44de814b95daf7f10297d3b4148f0c",
            "Training_coordinates_21Aug17.csv": "003f6f9ec46f48b49099e0adef329a43a80212eeae2a698c820b43d5eaaa4479",
            "Training_device_21Aug17.csv": "4c0d9e4e75ab041d2a53230d24199b360fa37360522572fa183a92562a033fb5",
            "Training_date_21Aug17.csv": "424c1ffe313fe45043dbc21030c34886b9ccfbe78029355876b6328ec0b3eedc",
            "Test_rss_21Aug17.csv": "1bf4993edb835e635b1a8500cefa0f7b971b48af3ff5a9a0019720016ee2bcf1",
            "Test_coordinates_21Aug17.csv": "4254f2cf777fc278fa16a9f3715c622bff15c0c48db84db44e6d97373fb23001",
            "Test_device_21Aug17.csv": "f06983b3269c35a7b3af49ae2cbf7f8d8b49193ff62ad3d0ec66a1a64e393047",
            "Test_date_21Aug17.csv": "38900ada43241528f8c9457ed18466b2bb5763c4321e7a1f4a127a3a7c4c21c7",
        },
        "Training_rss_21Aug17.csv",
        "Test_rss_21Aug17.csv",
    ),
    "uji-library": Dataset(
        "Two floors of a library, surveyed in each of 25 months",
        "Mendoza-Silva et al. 2018, doi:10.5281/zenodo.3748719",
        "CC BY 4.0",
        "https://zenodo.org/records/3748719/files/UJI_LIB_DB_v2.2.zip",
        r"db/(\d\d/(?:trn|tst)\w+\.csv|Readme\.txt)",
        {"UJI_LIB_DB_v2.2.zip": "0a74d814be48359dc4b9f7aee26cf8905574d4999db722aa477cfd571a2ce505"},
        "01/trn01rss.csv",
        "01/tst01rss.csv",
    ),
    "uji-ble": Dataset(
        "Bluetooth beacons in a library, heard by three phones",
        "Mendoza-Silva et al. 2019, doi:10.5281/zenodo.1618692",
        "CC BY 4.0",
        "https://zenodo.org/records/1618692/files/UJI_BLE_DB.zip",
        r"data/rss/(lib_\w+\.csv)",
        {
            "lib_rss.csv": "92f3ed84556facf38a0017cfce9a8c42673075168385dfc48dca10f389640707",
            "lib_crd.csv": "70c9eee5b5d6bf5f87171c33715df11198e60f0335009e47c4c0a91d77b56e2e",
            "lib_ids.csv": "6642b5f47ef59539e17969f4a1c37afcd135275141e1b9d60204ac30ac417035",
        },
        "lib_rss.csv",
        None,
    ),
    "sod": Dataset(
        "SODIndoorLoc: dense grids in office buildings",
        "Bi et al. 2022, github.com/bijingxue/SODIndoorLoc",
        "no stated licence",
        "https://github.com/bijingxue/SODIndoorLoc/archive/bfe8f63f55957cc25b23ba91c408ae345a3fb0b7.zip",
        r"(T\w+ing_(?:CETC331|HCXY_AP|HCXY_AP_30)\.csv)",
        {
            "Training_CETC331.csv": "c5975a9e2c8fe03e0ce8ec11175d005032867f6267747dfeae7f2ca1720a143e",
            "Testing_CETC331.csv": "3832048128c8f772438020ee38c38e2b4b0bf4d8591c3fa32d5322d390c86388",
            "Training_HCXY_AP_30.csv": "2d8cc427525598ba342d58d7d9f88a1b68fddc6d0df77a37e39138e3b6f99c59",
            "Testing_HCXY_AP.csv": "c86f02ae7b436da338bdb9b10ce7702b71e0449fbcc6696c709716ed14142ee4",
        },
        "Training_CETC331.csv",
        "Testing_CETC331.csv",
    ),
}


def folder_of(name: str, cache: Path | None = None) -> Path:
    if name not in DATASETS:
        raise RoomprintError(f"There is no data set {name!r}. Choose from {', '.join(DATASETS)}.")
    return (cache or user_cache_path("roomprint") / "datasets") / name


def is_downloaded(name: str, cache: Path | None = None) -> bool:
    folder = folder_of(name, cache)
    return all((folder / file).is_file() for file in (DATASETS[name].survey, DATASETS[name].test) if file)


def download(name: str, cache: Path | None = None, source: str | None = None) -> Path:
    """The folder with the set's files, fetched unless it is there. `source` is a URL or file with its archive."""
    folder = folder_of(name, cache)
    if is_downloaded(name, cache):
        return folder
    if folder.exists():
        raise RoomprintError(f"{folder} exists, but lacks files of {name}. Remove it, or choose another folder.")
    dataset = DATASETS[name]
    source = source or dataset.url
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        archive, unpacked = Path(source), Path(scratch, name)
        if "://" in source:
            archive = Path(scratch, dataset.archive)
            _fetch(source, archive)
        _unpack(archive, dataset.members, unpacked, source)
        for file, expected in dataset.sha256.items():
            path = archive if file == dataset.archive else unpacked / file
            if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != expected:
                raise RoomprintError(
                    f"{file} from {source} is missing or fails its checksum, so nothing was kept. "
                    f"Try again, or get the files from the publisher: {dataset.credit}."
                )
        unpacked.rename(folder)
    return folder


def _fetch(url: str, archive: Path) -> None:
    import httpx

    log.info("Downloading %s", url)
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response, archive.open("wb") as file:
            response.raise_for_status()
            for piece in response.iter_bytes():
                file.write(piece)
                if file.tell() > LARGEST_DOWNLOAD:
                    raise RoomprintError(f"{url} is over {LARGEST_DOWNLOAD >> 20} MB, far more than the data set.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error).partition("\n")[0] or "timed out"
        raise RoomprintError(
            f"Cannot download {url}: {cause}. Check the connection, or get the archive and give it with --from FILE."
        ) from error


def _unpack(archive: Path, members: str, folder: Path, source: str) -> None:
    try:
        with zipfile.ZipFile(archive) as packed:
            if sum(member.file_size for member in packed.infolist()) > LARGEST_UNPACKED:
                raise RoomprintError(f"{source} unpacks to far more than the data set.")
            for member in packed.namelist():
                if found := re.fullmatch(f"(?:.*/)?{members}", member):
                    (folder / found[1]).parent.mkdir(parents=True, exist_ok=True)
                    (folder / found[1]).write_bytes(packed.read(member))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise RoomprintError(f"{source} did not give a whole zip archive ({error}). Try again.") from error
