//! The sampling mechanism.

use crate::wire::field::attribute;

attribute! {
    /// What an agent can sample, and the length of the tick that PortXmitWait counts in.
    ///
    /// PortSamplesResult has no type here. Define it with [`attribute!`](crate::attribute).
    #[doc(alias = "IB_GSI_PORT_SAMPLES_CONTROL", alias = "mad_dump_portsamples_control")]
    #[doc(alias = "mad_dump_portsamples_result")]
    pub struct PortSamplesControl[80] = PERF, 0x0010 {
        op_code, set_op_code: u8 = 0, 8, "OpCode", Hex;
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        tick, set_tick: u8 = 16, 8, "Tick", Hex;
        counter_width, set_counter_width: u8 = 29, 3, "CounterWidth", Dec;
        counter_mask0, set_counter_mask0: u8 = 34, 3, "CounterMask0", Hex;
        counter_masks_1_to_9, set_counter_masks_1_to_9: u32 = 37, 27, "CounterMasks1to9", Hex;
        counter_masks_10_to_14, set_counter_masks_10_to_14: u16 = 65, 15, "CounterMasks10to14", Hex;
        sample_mechanisms, set_sample_mechanisms: u8 = 80, 8, "SampleMechanisms", Dec;
        sample_status, set_sample_status: u8 = 94, 2, "SampleStatus", Dec;
        option_mask, set_option_mask: u64 = 96, 64, "OptionMask", Hex;
        vendor_mask, set_vendor_mask: u64 = 160, 64, "VendorMask", Hex;
        sample_start, set_sample_start: u32 = 224, 32, "SampleStart", Dec;
        sample_interval, set_sample_interval: u32 = 256, 32, "SampleInterval", Dec;
        tag, set_tag: u16 = 288, 16, "Tag", Hex;
        counter_select0, set_counter_select0: u16 = 304, 16, "CounterSelect0", Hex;
        counter_select1, set_counter_select1: u16 = 320, 16, "CounterSelect1", Hex;
        counter_select2, set_counter_select2: u16 = 336, 16, "CounterSelect2", Hex;
        counter_select3, set_counter_select3: u16 = 352, 16, "CounterSelect3", Hex;
        counter_select4, set_counter_select4: u16 = 368, 16, "CounterSelect4", Hex;
        counter_select5, set_counter_select5: u16 = 384, 16, "CounterSelect5", Hex;
        counter_select6, set_counter_select6: u16 = 400, 16, "CounterSelect6", Hex;
        counter_select7, set_counter_select7: u16 = 416, 16, "CounterSelect7", Hex;
        counter_select8, set_counter_select8: u16 = 432, 16, "CounterSelect8", Hex;
        counter_select9, set_counter_select9: u16 = 448, 16, "CounterSelect9", Hex;
        counter_select10, set_counter_select10: u16 = 464, 16, "CounterSelect10", Hex;
        counter_select11, set_counter_select11: u16 = 480, 16, "CounterSelect11", Hex;
        counter_select12, set_counter_select12: u16 = 496, 16, "CounterSelect12", Hex;
        counter_select13, set_counter_select13: u16 = 512, 16, "CounterSelect13", Hex;
        counter_select14, set_counter_select14: u16 = 528, 16, "CounterSelect14", Hex;
        samples_only_option_mask, set_samples_only_option_mask: u64 = 576, 64, "SamplesOnlyOptionMask", Hex;
    }
}
