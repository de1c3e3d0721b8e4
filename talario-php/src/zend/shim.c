/* What Zend offers only as macros that Rust cannot express, or that differ between PHP versions. */

#define _GNU_SOURCE
#include <php.h>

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

bool talario_exception_is_pending(void) {
    return EG(exception) != NULL;
}

/* The bytes that the script may still allocate, or -1 if there is no limit. */
int64_t talario_memory_left(void) {
    return PG(memory_limit) < 0 ? -1 : MAX(PG(memory_limit) - (int64_t)zend_memory_usage(true), 0);
}
