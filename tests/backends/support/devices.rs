//! The devices that the tests run on.

use std::io::Write;
use std::sync::Once;

use talario::Device;
use talario_cpu::{Cpu, InstructionSet};
use talario_vulkan::{Limits, Vulkan, adapters};

#[derive(Clone)]
pub struct Subject {
    pub name: String,
    pub device: Device,
}

pub fn cpu() -> Device {
    let cpu = talario::device("cpu").unwrap();
    cpu.set_eager(false);
    cpu
}

fn subject(device: Device, variant: &str, eager: bool) -> Subject {
    device.set_eager(eager);
    Subject { name: format!("{}{variant}", device.info().name), device }
}

fn vulkan() -> Vec<Device> {
    let devices: Vec<_> = talario::devices().iter().skip(1).map(|info| talario::device(&info.id).unwrap()).collect();
    let exact = devices.iter().any(|device| device.info().exact);
    if std::env::var_os("TALARIO_REQUIRE_EXACT_VULKAN").is_some() {
        assert!(exact, "no exact Vulkan device: {:?}", talario::device("vulkan").map(|device| device.info().clone()));
    }
    static NOTICE: Once = Once::new();
    NOTICE.call_once(|| {
        // Written directly, since the test harness hides what `eprintln!` prints.
        let say = |line: String| std::io::stderr().write_all(format!("\nnote: {line}\n").as_bytes()).unwrap();
        if devices.is_empty() {
            say("there is no Vulkan device, so the Vulkan tests are SKIPPED".into());
        }
        for info in devices.iter().map(Device::info) {
            say(format!(
                "{} ({}) is compared {}",
                info.id,
                info.name,
                if info.exact { "bit for bit" } else { "to a TOLERANCE: its arithmetic is not exact" }
            ));
        }
    });
    devices
}

/// The CPU and each Vulkan device, as users get them.
pub fn backends() -> Vec<Device> {
    std::iter::once(cpu()).chain(vulkan()).inspect(|device| device.set_eager(false)).collect()
}

/// Everything that must agree with the CPU: eager mode, the narrower instruction sets, and each Vulkan device, both
/// as it is and held to the guaranteed limits in eager mode.
pub fn variants() -> Vec<Subject> {
    thread_local!(static VARIANTS: Vec<Subject> = {
        let mut subjects = vec![subject(Device::new(Cpu::new(InstructionSet::best())), ", eager", true)];
        subjects.extend(InstructionSet::available().into_iter().skip(1).map(|set| subject(Device::new(Cpu::new(set)), "", false)));
        for device in vulkan() {
            let adapter = adapters().unwrap().iter().find(|adapter| adapter.id() == device.info().id).unwrap();
            subjects.push(subject(device, "", false));
            subjects.push(subject(Device::new(Vulkan::open(adapter, Limits::minimum(adapter)).unwrap()), ", eager, minimum limits", true));
        }
        subjects
    });
    VARIANTS.with(Vec::clone)
}

/// The variants that promise the same bits, for cases where no tolerance would hold.
pub fn exact_variants() -> Vec<Subject> {
    variants().into_iter().filter(|subject| subject.device.info().exact).collect()
}
