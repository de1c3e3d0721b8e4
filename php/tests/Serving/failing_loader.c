/* A Vulkan loader that passes everything to REAL_LOADER, but fails the call that FAILING_CALL names at the time. */

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_DEVICE_MEMORY = -2, DEVICE_LOST = -4 };

typedef void *(*Lookup)(void *, const char *);

static Lookup device_lookup;
static int (*real_submit)(void *, uint32_t, void *, uint64_t);
static int (*real_wait)(void *, uint32_t, void *, uint32_t, uint64_t);
static int (*real_allocate)(void *, void *, void *, void *);

static int fails(const char *call) {
    return getenv("FAILING_CALL") != NULL && strcmp(getenv("FAILING_CALL"), call) == 0;
}

static int submit(void *queue, uint32_t count, void *work, uint64_t fence) {
    return fails("vkQueueSubmit") ? DEVICE_LOST : real_submit(queue, count, work, fence);
}

/* The work of a lost device is over too, so the real one is waited for. */
static int wait(void *device, uint32_t count, void *fences, uint32_t all, uint64_t timeout) {
    int status = real_wait(device, count, fences, all, timeout);
    return fails("vkWaitForFences") ? DEVICE_LOST : status;
}

static int allocate(void *device, void *info, void *callbacks, void *memory) {
    return fails("vkAllocateMemory") ? OUT_OF_DEVICE_MEMORY : real_allocate(device, info, callbacks, memory);
}

static void *find_in_device(void *device, const char *name) {
    void *real = device_lookup(device, name);
    if (strcmp(name, "vkQueueSubmit") == 0) {
        return real_submit = real, submit;
    }
    if (strcmp(name, "vkWaitForFences") == 0) {
        return real_wait = real, wait;
    }
    if (strcmp(name, "vkAllocateMemory") == 0) {
        return real_allocate = real, allocate;
    }
    return real;
}

void *vkGetInstanceProcAddr(void *instance, const char *name) {
    Lookup lookup = dlsym(dlopen(getenv("REAL_LOADER"), RTLD_NOW | RTLD_DEEPBIND), "vkGetInstanceProcAddr");
    void *real = lookup(instance, name);
    if (strcmp(name, "vkGetDeviceProcAddr") == 0) {
        return device_lookup = real, find_in_device;
    }
    return real;
}
