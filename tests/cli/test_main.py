import platform

from llvmlite import binding


def test_a_processor_without_sse4_is_refused_in_words(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    features = {"cx16": True, "popcnt": True, "sse3": True, "ssse3": True, "sse4.1": True, "sse4.2": False}
    monkeypatch.setattr(binding, "get_host_cpu_features", lambda: features)
    code, _, message = cli("site", "add", "home", "--data", tmp_path)
    assert code == 1 and "lacks SSE4.2, which" in message and "x86-64-v2" in message
    features["sse4.2"] = True  # still no AVX
    assert cli("site", "add", "home", "--data", tmp_path)[0] == 0
