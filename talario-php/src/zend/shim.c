/* What Zend offers only as macros that Rust cannot express, or that differ between PHP versions. */

#define _GNU_SOURCE
#include <php.h>
#include <zend_observer.h>

/* Calls `body`, and returns false if PHP bailed out of it. */
bool talario_try(void (*body)(void *), void *data) {
    volatile bool completed = false;
    zend_try {
        body(data);
        completed = true;
    }
    zend_end_try();
    return completed;
}

ZEND_NORETURN void talario_bailout(void) {
    zend_bailout();
}

/* A declared type: a mask of MAY_BE_ bits, and at most one class, whose name must live forever. */
zend_type talario_type(uint32_t mask, const char *class_name, bool is_variadic) {
    mask |= is_variadic ? _ZEND_IS_VARIADIC_BIT : 0;
    zend_type with_class = ZEND_TYPE_INIT_CLASS_CONST_MASK(class_name, mask);
    zend_type without = ZEND_TYPE_INIT_MASK(mask);
    return class_name ? with_class : without;
}

/* Whether the PHP code that made this call declares strict_types. */
bool talario_caller_is_strict(void) {
    return ZEND_ARG_USES_STRICT_TYPES();
}

/* Zend hands a variadic function the named arguments that match no parameter. If there are any, this throws. */
bool talario_refuse_unknown_names(const zend_execute_data *frame) {
    bool has_some = (ZEND_CALL_INFO(frame) & ZEND_CALL_HAS_EXTRA_NAMED_PARAMS) != 0;
    if (has_some) {
        zend_unexpected_extra_named_error();
    }
    return has_some;
}

bool talario_exception_is_pending(void) {
    return EG(exception) != NULL;
}

/* The bytes that the script may still allocate, or -1 if there is no limit. */
int64_t talario_memory_left(void) {
    return PG(memory_limit) < 0 ? -1 : MAX(PG(memory_limit) - (int64_t)zend_memory_usage(true), 0);
}

/* The request's own working folder, until the thread's next call. It is NULL if the request uses the process's. */
const char *talario_script_folder(void) {
#ifdef VIRTUAL_DIR
    static _Thread_local char folder[MAXPATHLEN];
    return VCWD_GETCWD(folder, sizeof folder);
#else
    return NULL;
#endif
}

void talario_lock_environment(bool is_locked) {
    if (is_locked) {
        tsrm_env_lock();
    } else {
        tsrm_env_unlock();
    }
}

/* The flag that max_execution_time raises, or NULL if there is no such limit. */
const void *talario_timeout_flag(void) {
    _Static_assert(sizeof(EG(timed_out)) == 1, "the flag is read as one byte");
    return EG(timeout_seconds) > 0 ? &EG(timed_out) : NULL;
}

/* Sets how long after that limit PHP kills the process, where 0 is never, and returns what it was. */
int64_t talario_swap_hard_timeout(int64_t seconds) {
    int64_t before = EG(hard_timeout);
    EG(hard_timeout) = seconds;
#ifndef ZTS
    /* PHP starts the hard timer only at the moment that the limit is reached. If it was off then, start it now. */
    if (before == 0 && seconds > 0 && zend_atomic_bool_load_ex(&EG(timed_out))) {
        zend_long limit = EG(timeout_seconds);
        zend_set_timeout(seconds, false);
        EG(timeout_seconds) = limit;
        zend_atomic_bool_store_ex(&EG(timed_out), true);
    }
#endif
    return before;
}

static ZEND_INI_MH(on_size) {
    (void)mh_arg2, (void)mh_arg3, (void)stage;
    zend_string *fault = NULL;
    if (new_value == NULL || ZSTR_LEN(new_value) == 0) {
        return FAILURE;
    }
    zend_long bytes = zend_ini_parse_quantity(new_value, &fault);
    if (fault != NULL) {
        zend_string_release(fault);
        zend_error(E_WARNING, "%s must be a size such as 512M, not \"%s\"", ZSTR_VAL(entry->name), ZSTR_VAL(new_value));
        return FAILURE;
    }
    ((void (*)(int64_t))mh_arg1)(bytes);
    return SUCCESS;
}

/* An ini setting whose bytes go to `set` on each thread, whenever it changes. The strings must live forever. */
void talario_declare_size(const char *name, const char *value, bool is_for_scripts, void (*set)(int64_t)) {
    zend_ini_entry_def *entries = calloc(2, sizeof *entries);
    entries[0] = (zend_ini_entry_def){
        .name = name,
        .name_length = strlen(name),
        .value = value,
        .value_length = strlen(value),
        .modifiable = is_for_scripts ? ZEND_INI_ALL : ZEND_INI_SYSTEM,
        .on_modify = on_size,
        .mh_arg1 = set,
    };
    zend_register_ini_entries(entries, EG(current_module)->module_number);
}

/* It is called once the request's objects are gone, which they are not yet in RSHUTDOWN. */
void talario_after_each_request(zend_result (*hook)(void)) {
    EG(current_module)->post_deactivate_func = hook;
}

/* The fiber that is left is NULL if it has ended. */
static void (*on_switch)(const void *left, const void *entered);

static void switched(zend_fiber_context *from, zend_fiber_context *to) {
    on_switch(from->status == ZEND_FIBER_STATUS_DEAD ? NULL : from, to);
}

void talario_on_fiber_switch(void (*hook)(const void *, const void *)) {
    on_switch = hook;
    zend_observer_fiber_switch_register(switched);
}
