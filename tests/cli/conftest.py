import pytest
import yaml

from queues.sandbox.controlplane import free_port


@pytest.fixture
def unreachable(tmp_path):
    """A sound kubeconfig, for a port that nothing listens on."""
    config = {
        "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{free_port()}"}}],
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "current-context": "c",
    }
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
    return tmp_path / "kubeconfig"
