"""Claims, volumes and the limits on attaching them."""

from msgspec import field

from roost.domain.facts import (
    CSINode,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
    VolumeAttachment,
)
from roost.kube.decode.meta import (
    BETA_STORAGE_CLASS,
    BIND_COMPLETED,
    Int32,
    Manifest,
    NodeSelector,
    Part,
    node_terms,
)

_ZONE_LABELS = frozenset(
    f"{prefix}/{name}"
    for prefix in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for name in ("zone", "region")
)
_MIGRATED_TO = {
    "aws_elastic_block_store": "ebs.csi.aws.com",
    "gce_persistent_disk": "pd.csi.storage.gke.io",
    "azure_disk": "disk.csi.azure.com",
    "cinder": "cinder.csi.openstack.org",
    "portworx_volume": "pxd.portworx.com",
}


class ClaimSpec(Part, frozen=True):
    volume_name: str = ""
    storage_class_name: str = ""
    access_modes: tuple[str, ...] = ()


class ClaimStatus(Part, frozen=True):
    phase: str = ""


class ClaimManifest(Manifest, frozen=True):
    spec: ClaimSpec
    status: ClaimStatus = ClaimStatus()


def claim(manifest: ClaimManifest) -> PersistentVolumeClaim:
    meta, spec = manifest.metadata, manifest.spec
    notes = meta.read_annotations
    return PersistentVolumeClaim(
        meta.home,
        meta.name,
        volume=spec.volume_name,
        bound=bool(spec.volume_name) and (BIND_COMPLETED in notes or not meta.stored),
        storage_class=notes.get(BETA_STORAGE_CLASS, spec.storage_class_name),
        single_pod="ReadWriteOncePod" in spec.access_modes,
        many_nodes=bool(spec.access_modes) and all(m.endswith("Many") for m in spec.access_modes),
        lost=manifest.status.phase == "Lost",
        deleting=meta.deleting,
    )


class CsiSource(Part, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class InTreeSource(Part, frozen=True):
    volume_id: str = field(default="", name="volumeID")
    disk_uri: str = field(default="", name="diskURI")
    pd_name: str = ""


class VolumeAffinity(Part, frozen=True):
    required: NodeSelector | None = None


class VolumeSpec(Part, frozen=True):
    node_affinity: VolumeAffinity = VolumeAffinity()
    csi: CsiSource = CsiSource()
    aws_elastic_block_store: InTreeSource | None = None
    gce_persistent_disk: InTreeSource | None = None
    azure_disk: InTreeSource | None = None
    cinder: InTreeSource | None = None
    portworx_volume: InTreeSource | None = None


class VolumeManifest(Manifest, frozen=True):
    spec: VolumeSpec


def volume(manifest: VolumeManifest) -> PersistentVolume:
    meta, spec = manifest.metadata, manifest.spec
    driver, handle = spec.csi.driver, spec.csi.volume_handle
    for source, migrated_driver in _MIGRATED_TO.items():
        if disk := getattr(spec, source):
            driver, handle = migrated_driver, disk.volume_id or disk.disk_uri or disk.pd_name
    return PersistentVolume(
        meta.name,
        zone_labels={key: value for key, value in meta.labels.items() if key in _ZONE_LABELS},
        required_nodes=node_terms(spec.node_affinity.required),
        driver=driver,
        handle=handle,
    )


class StorageClassManifest(Manifest, frozen=True):
    provisioner: str = ""
    volume_binding_mode: str = ""


def storage_class(manifest: StorageClassManifest) -> StorageClass:
    waits = manifest.volume_binding_mode == "WaitForFirstConsumer"
    return StorageClass(manifest.metadata.name, manifest.provisioner, waits)


class DriverLimit(Part, frozen=True):
    count: Int32 | None = None


class Driver(Part, frozen=True):
    name: str
    allocatable: DriverLimit = DriverLimit()


class CSINodeSpec(Part, frozen=True):
    drivers: tuple[Driver, ...] | None = None


class CSINodeManifest(Manifest, frozen=True):
    spec: CSINodeSpec = CSINodeSpec()


def csi_node(manifest: CSINodeManifest) -> CSINode:
    drivers = manifest.spec.drivers or ()
    limits = {d.name: d.allocatable.count for d in drivers if d.allocatable.count is not None}
    return CSINode(manifest.metadata.name, limits)


class AttachmentSource(Part, frozen=True):
    persistent_volume_name: str = ""


class AttachmentSpec(Part, frozen=True):
    attacher: str
    node_name: str
    source: AttachmentSource = AttachmentSource()


class AttachmentManifest(Manifest, frozen=True):
    spec: AttachmentSpec


def attachment(manifest: AttachmentManifest) -> VolumeAttachment:
    spec = manifest.spec
    return VolumeAttachment(
        manifest.metadata.name, spec.node_name, spec.attacher, spec.source.persistent_volume_name
    )
