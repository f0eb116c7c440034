"""Made-up Kubernetes nodes, with the labels of GKE's dynamic slicing."""

LEVELS = {"2x2x1": 1, "2x2x2": 2, "2x2x4": 4, "2x4x4": 8, "4x4x4": 16}


def cube_nodes(cube, block="b0", **states):
    for host in range(16):
        labels = {
            "gke-tpu-accelerator": "tpu7x",
            "gke-tpu-topology": "4x4x4",
            "gke-accelerator-topology-mode": "PROVISION_ONLY",
            "gce-topology-block": block,
        }
        for shape, size in LEVELS.items():
            labels[f"gke-tpu-partition-{shape}-id"] = f"{cube}/{size}/{host // size}"
            labels[f"gke-tpu-partition-{shape}-state"] = states.get(f"of{size}", "HEALTHY")
        yield {
            "metadata": {
                "name": f"{cube}{host:02}",
                "labels": {f"cloud.google.com/{k}": v for k, v in labels.items()},
            },
            "status": {"conditions": [{"type": "Ready", "status": "True"}]},
        }
