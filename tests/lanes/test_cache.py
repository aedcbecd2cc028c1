import pwd

import pytest

from cartsfit.errors import RunError
from cartsfit.lanes.compiling import cache_folder


def test_a_user_without_a_home_needs_only_to_name_the_cache(monkeypatch, tmp_path):
    for name in ("HOME", "XDG_CACHE_HOME", "CARTSFIT_CACHE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    with pytest.raises(RunError, match="set CARTSFIT_CACHE"):
        cache_folder()
    monkeypatch.setenv("CARTSFIT_CACHE", str(tmp_path))
    assert cache_folder() == tmp_path
