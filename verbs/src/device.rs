//! What a device is and what it can do.

open_enum! {
    /// The role of a device in its network.
    #[doc(alias = "ibv_node_type", alias = "ibv_node_type_str")]
    NodeType: i32 {
        /// A channel adapter.
        ChannelAdapter = 1,
        /// A switch.
        Switch = 2,
        /// A router.
        Router = 3,
        /// An iWARP adapter.
        Rnic = 4,
        /// A Cisco usNIC.
        Usnic = 5,
        /// A Cisco usNIC over UDP.
        UsnicUdp = 6,
        /// None of these, by the driver's own word.
        Unspecified = 7,
    }
}

open_enum! {
    /// The protocol family of a device. RoCE counts as InfiniBand.
    #[doc(alias = "ibv_transport_type")]
    TransportType: i32 {
        /// InfiniBand or RoCE.
        InfiniBand = 0,
        /// iWARP.
        Iwarp = 1,
        /// Cisco usNIC.
        Usnic = 2,
        /// Cisco usNIC over UDP.
        UsnicUdp = 3,
        /// None of these, by the driver's own word.
        Unspecified = 4,
    }
}

open_enum! {
    /// The scope within which a device's atomic operations are atomic.
    #[doc(alias = "ibv_atomic_cap")]
    AtomicCap: u32 {
        /// The device has no atomic operations.
        None = 0,
        /// They are atomic with respect to this device's other operations.
        Hca = 1,
        /// They are also atomic with respect to processors and other devices.
        Global = 2,
    }
}

flags! {
    /// Optional features of a device. The low half is C's `device_cap_flags`.
    #[doc(alias = "ibv_device_cap_flags")]
    DeviceCaps: u64, "IBV_DEVICE_" {
        RESIZE_MAX_WR = 0, BAD_PKEY_CNTR = 1, BAD_QKEY_CNTR = 2, RAW_MULTI = 3, AUTO_PATH_MIG = 4,
        CHANGE_PHY_PORT = 5, UD_AV_PORT_ENFORCE = 6, CURR_QP_STATE_MOD = 7, SHUTDOWN_PORT = 8,
        INIT_TYPE = 9, PORT_ACTIVE_EVENT = 10, SYS_IMAGE_GUID = 11, RC_RNR_NAK_GEN = 12,
        SRQ_RESIZE = 13, N_NOTIFY_CQ = 14, MEM_WINDOW = 17, UD_IP_CSUM = 18, XRC = 20,
        MEM_MGT_EXTENSIONS = 21, MEM_WINDOW_TYPE_2A = 23, MEM_WINDOW_TYPE_2B = 24, RC_IP_CSUM = 25,
        RAW_IP_CSUM = 26, MANAGED_FLOW_STEERING = 29, RAW_SCATTER_FCS = 34,
        PCI_WRITE_END_PADDING = 36, CC_DMA_BOUNCE = 41,
    }
}

flags! {
    /// Whether a device can page registered memory in on demand.
    #[doc(alias = "ibv_odp_general_caps")]
    OdpCaps: u64, "IBV_ODP_" { SUPPORT = 0, SUPPORT_IMPLICIT = 1, }
}

flags! {
    /// The operations of one transport that work on memory paged on demand.
    #[doc(alias = "ibv_odp_transport_cap_bits")]
    OdpOperations: u32, "IBV_ODP_SUPPORT_" {
        SEND = 0, RECV = 1, WRITE = 2, READ = 3, ATOMIC = 4, SRQ_RECV = 5, FLUSH = 6,
        ATOMIC_WRITE = 7,
    }
}

flags! {
    /// The kinds of queue pair that an offload works on.
    #[doc(alias = "supported_qpts")]
    QpTypes: u32, "IBV_QPT_" { RC = 2, UC = 3, UD = 4, RAW_PACKET = 8, XRC_SEND = 9, XRC_RECV = 10, }
}

flags! {
    /// Offloads for raw Ethernet queue pairs.
    #[doc(alias = "ibv_raw_packet_caps")]
    RawPacketCaps: u32, "IBV_RAW_PACKET_CAP_" {
        CVLAN_STRIPPING = 0, SCATTER_FCS = 1, IP_CSUM = 2, DELAY_DROP = 3,
    }
}

flags! {
    /// The transports on which a device matches tags.
    #[doc(alias = "ibv_tm_cap_flags")]
    TagMatchingFlags: u32, "IBV_TM_CAP_" { RC = 0, }
}

/// A device's identity and limits. The fields are named as in C.
#[doc(alias = "ibv_device_attr")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceAttr {
    /// The firmware version; empty for a software device.
    pub fw_ver: String,
    /// The node GUID, in host byte order.
    pub node_guid: u64,
    /// The system image GUID, in host byte order.
    pub sys_image_guid: u64,
    /// The largest memory region, in bytes.
    pub max_mr_size: u64,
    /// The supported page sizes, ORed together.
    pub page_size_cap: u64,
    /// The vendor's IEEE identifier.
    pub vendor_id: u32,
    /// The vendor's part number.
    pub vendor_part_id: u32,
    /// The hardware revision.
    pub hw_ver: u32,
    /// Optional features; only the low 32 bits can be set.
    pub device_cap_flags: DeviceCaps,
    /// The reach of atomic operations.
    pub atomic_cap: AtomicCap,
    /// The most queue pairs.
    pub max_qp: i32,
    /// The most requests outstanding on a work queue.
    pub max_qp_wr: i32,
    /// The most scatter/gather entries in a request.
    pub max_sge: i32,
    /// The most scatter entries in an RDMA read.
    pub max_sge_rd: i32,
    /// The most completion queues.
    pub max_cq: i32,
    /// The most entries in a completion queue.
    pub max_cqe: i32,
    /// The most memory regions.
    pub max_mr: i32,
    /// The most protection domains.
    pub max_pd: i32,
    /// The most reads and atomics that a queue pair serves at once.
    pub max_qp_rd_atom: i32,
    /// The most reads and atomics that an end-to-end context serves at once.
    pub max_ee_rd_atom: i32,
    /// The most reads and atomics that the device serves at once.
    pub max_res_rd_atom: i32,
    /// The most reads and atomics that a queue pair starts at once.
    pub max_qp_init_rd_atom: i32,
    /// The most reads and atomics that an end-to-end context starts at once.
    pub max_ee_init_rd_atom: i32,
    /// The most end-to-end contexts.
    pub max_ee: i32,
    /// The most reliable datagram domains.
    pub max_rdd: i32,
    /// The most memory windows.
    pub max_mw: i32,
    /// The most raw IPv6 queue pairs.
    pub max_raw_ipv6_qp: i32,
    /// The most raw Ethertype queue pairs.
    pub max_raw_ethy_qp: i32,
    /// The most multicast groups.
    pub max_mcast_grp: i32,
    /// The most queue pairs in one multicast group.
    pub max_mcast_qp_attach: i32,
    /// The most queue pairs in all multicast groups.
    pub max_total_mcast_qp_attach: i32,
    /// The most address handles.
    pub max_ah: i32,
    /// The most fast memory regions.
    pub max_fmr: i32,
    /// The most mappings of a fast memory region before it is unmapped.
    pub max_map_per_fmr: i32,
    /// The most shared receive queues.
    pub max_srq: i32,
    /// The most requests in a shared receive queue.
    pub max_srq_wr: i32,
    /// The most scatter entries in a request on a shared receive queue.
    pub max_srq_sge: i32,
    /// The most partitions.
    pub max_pkeys: u16,
    /// The longest time to acknowledge a packet: 4.096 µs times two to this power.
    pub local_ca_ack_delay: u8,
    /// The number of ports, up to 255.
    pub phys_port_cnt: u8,
}

/// A device's extended attributes. What the provider does not report is zero.
#[doc(alias = "ibv_device_attr_ex")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceAttrEx {
    /// The basic attributes.
    #[doc(alias = "orig_attr")]
    pub base: DeviceAttr,
    /// On-demand paging in general.
    pub general_odp_caps: OdpCaps,
    /// On-demand paging on reliable connections.
    pub rc_odp_caps: OdpOperations,
    /// On-demand paging on unreliable connections.
    pub uc_odp_caps: OdpOperations,
    /// On-demand paging on datagram queue pairs.
    pub ud_odp_caps: OdpOperations,
    /// On-demand paging on extended reliable connections.
    pub xrc_odp_caps: OdpOperations,
    /// The valid bits of a completion's timestamp; zero if there are no timestamps.
    pub completion_timestamp_mask: u64,
    /// The rate of the timestamp clock, in kHz.
    pub hca_core_clock: u64,
    /// All optional features.
    pub device_cap_flags_ex: DeviceCaps,
    /// TCP segmentation offload.
    pub tso_caps: TsoCaps,
    /// Receive-side scaling.
    pub rss_caps: RssCaps,
    /// The most receive work queues.
    pub max_wq_type_rq: u32,
    /// Rate limits for queue pairs.
    pub packet_pacing_caps: PacketPacingCaps,
    /// Offloads for raw Ethernet queue pairs.
    pub raw_packet_caps: RawPacketCaps,
    /// Tag matching.
    pub tm_caps: TagMatchingCaps,
    /// Moderation of completion events.
    pub cq_mod_caps: CqModerationCaps,
    /// The memory on the device that programs can allocate, in bytes.
    pub max_dm_size: u64,
    /// The number of ports, which can exceed 255.
    pub phys_port_cnt_ex: u32,
}

/// The limits of TCP segmentation offload.
#[doc(alias = "ibv_tso_caps")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TsoCaps {
    /// The largest payload, in bytes.
    pub max_tso: u32,
    /// Where it works.
    pub supported_qpts: QpTypes,
}

/// The limits of receive-side scaling.
#[doc(alias = "ibv_rss_caps")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RssCaps {
    /// Where it works.
    pub supported_qpts: QpTypes,
    /// The most indirection tables.
    pub max_rwq_indirection_tables: u32,
    /// The most entries in one of them.
    pub max_rwq_indirection_table_size: u32,
    /// The packet fields that can be hashed, as `ibv_rx_hash_fields`.
    pub rx_hash_fields_mask: u64,
    /// The hash functions, as `ibv_rx_hash_function_flags`.
    pub rx_hash_function: u8,
}

/// The range of a queue pair's rate limit.
#[doc(alias = "ibv_packet_pacing_caps")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PacketPacingCaps {
    /// The lowest limit, in kbit/s.
    pub qp_rate_limit_min: u32,
    /// The highest limit, in kbit/s.
    pub qp_rate_limit_max: u32,
    /// Where it works.
    pub supported_qpts: QpTypes,
}

/// The limits of tag matching.
#[doc(alias = "ibv_tm_caps")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TagMatchingCaps {
    /// The largest rendezvous header, in bytes.
    pub max_rndv_hdr_size: u32,
    /// The most tagged buffers in a list.
    pub max_num_tags: u32,
    /// Where it works.
    pub flags: TagMatchingFlags,
    /// The most list operations outstanding.
    pub max_ops: u32,
    /// The most scatter entries in a tagged buffer.
    pub max_sge: u32,
}

/// How far completion events can be held back.
#[doc(alias = "ibv_cq_moderation_caps")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CqModerationCaps {
    /// The most completions for one event.
    pub max_cq_count: u16,
    /// The longest delay, in microseconds.
    pub max_cq_period: u16,
}
