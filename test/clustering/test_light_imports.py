import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
import mgc_ros.clustering.isomap, mgc_ros.clustering.kinds, mgc_ros.ferns.view_clusters.model

heavy = {"ot", "sklearn", "scipy.optimize", "scipy.sparse", "scipy.spatial", "scipy.cluster"}
print(sorted(heavy & set(sys.modules)))

from mgc_ros.clustering.manifolds import Manifolds
from mgc_ros.clustering.settings import ClusteringSettings

Manifolds(np.eye(5), ClusteringSettings(), reach=1.0)
print("sklearn" in sys.modules)
"""


def test_what_a_node_uses_loads_no_more_than_it_needs():
    output = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stdout
    assert output.split() == ["[]", "False"]
