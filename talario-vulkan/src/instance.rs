//! The process's Vulkan instance. It is made on first use and never destroyed.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::{Mutex, OnceLock, PoisonError};

use ash::vk;
use talario_core::{Result, bail, ensure, error};

use crate::Checked;

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// macOS searches neither Homebrew's folders nor that of LunarG's SDK.
const OTHER_LOADERS: &[&str] = match cfg!(target_os = "macos") {
    true => &["/opt/homebrew/lib/libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib"],
    false => &[],
};

pub(crate) struct Instance {
    pub api: ash::Instance,
    /// Keeps the loader open.
    pub entry: ash::Entry,
    /// Whether the validation layer is on and is too old for cooperative matrices, whose use it would report as errors.
    pub has_outdated_validation: bool,
    generation: u32,
}

impl Instance {
    pub fn get() -> Result<&'static Self> {
        static INSTANCE: OnceLock<Result<Instance>> = OnceLock::new();
        let instance = INSTANCE.get_or_init(Self::create).as_ref().map_err(Clone::clone)?;
        instance.expect_same_process()?;
        Ok(instance)
    }

    /// A driver's threads and queues do not survive a fork, and a call from the child can hang.
    pub fn expect_same_process(&self) -> Result<()> {
        ensure!(
            self.generation == talario_core::generation(),
            Device,
            "Vulkan was opened before this process was forked, so the child cannot use it"
        );
        Ok(())
    }

    fn create() -> Result<Self> {
        // SAFETY: loading the system's Vulkan loader runs its initialisers, which is what it is for.
        let entry = unsafe {
            let elsewhere = || OTHER_LOADERS.iter().find_map(|file| ash::Entry::load_from(file).ok());
            ash::Entry::load().or_else(|cause| elsewhere().ok_or(cause))
        };
        let entry = entry.map_err(|cause| error!(Device, "there is no Vulkan loader: {cause}"))?;
        let validate =
            std::env::var_os("TALARIO_VULKAN_VALIDATE").is_some_and(|value| !value.is_empty() && value != "0");
        // SAFETY: a query with no arguments.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }
            .checked("vkEnumerateInstanceExtensionProperties")?;

        let (mut extensions, mut layers, mut flags) = (Vec::new(), Vec::new(), vk::InstanceCreateFlags::empty());
        // MoltenVK's devices are listed only to those who ask for them.
        if offers(&offered, ash::khr::portability_enumeration::NAME) {
            extensions.push(ash::khr::portability_enumeration::NAME.as_ptr());
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        if validate {
            extensions.push(ash::ext::debug_utils::NAME.as_ptr());
            layers.push(VALIDATION_LAYER.as_ptr());
        }
        let application = vk::ApplicationInfo::default().engine_name(c"Talario").api_version(vk::API_VERSION_1_2);
        let info = vk::InstanceCreateInfo::default()
            .flags(flags)
            .application_info(&application)
            .enabled_extension_names(&extensions)
            .enabled_layer_names(&layers);
        // SAFETY: the structures point to locals that outlive the call.
        let api = match unsafe { entry.create_instance(&info, None) } {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => bail!(Device, "the Vulkan loader found no driver"),
            Err(vk::Result::ERROR_LAYER_NOT_PRESENT) => {
                bail!(Device, "TALARIO_VULKAN_VALIDATE is set, but {VALIDATION_LAYER:?} is not installed")
            }
            created => created.checked("vkCreateInstance")?,
        };
        if validate {
            let messenger = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(keep_validation_error));
            // SAFETY: the extension is enabled, and the messenger lives as long as the instance.
            unsafe {
                ash::ext::debug_utils::Instance::new(&entry, &api).create_debug_utils_messenger(&messenger, None)
            }
            .checked("vkCreateDebugUtilsMessengerEXT")?;
        }
        // SAFETY: a query with no arguments.
        let installed = unsafe { entry.enumerate_instance_layer_properties() }.unwrap_or_default();
        let layer = installed.iter().find(|layer| validate && layer.layer_name_as_c_str() == Ok(VALIDATION_LAYER));
        let has_outdated_validation =
            layer.is_some_and(|layer| layer.spec_version < vk::make_api_version(0, 1, 4, 311));
        Ok(Self { api, entry, has_outdated_validation, generation: talario_core::generation() })
    }
}

pub(crate) fn offers(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

static VALIDATION_ERROR: Mutex<Option<String>> = Mutex::new(None);

unsafe extern "system" fn keep_validation_error(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid callback data.
    let message = unsafe { (*data).message_as_c_str() }.unwrap_or_default().to_string_lossy();
    VALIDATION_ERROR.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(message.into_owned());
    vk::FALSE
}

/// Fails from the validation layer's first error on, so that no test can pass over one.
pub(crate) fn expect_no_validation_error() -> Result<()> {
    match &*VALIDATION_ERROR.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(message) => bail!(Internal, "the Vulkan validation layer reported: {message}"),
        None => Ok(()),
    }
}
