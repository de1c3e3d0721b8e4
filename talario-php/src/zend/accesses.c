/* Reads from a method's opcodes which properties it uses. docs/layers.md says what that decides. */

#define _GNU_SOURCE
#include <php.h>
#include <zend_vm_opcodes.h>

/* `kind` is 'w' for a property of $this that every call assigns or appends to, 'm' for another write to one, 'r' for a
   read on any object, 'u' for a statement such as `+=` that reads one only to update it, and 'c' for a call of a method.
   A name that is computed is empty. */
typedef void (*visitor)(void *data, char kind, const char *name, size_t length);

static const zend_op *jump_target(const zend_op *op) {
    uint32_t flags = zend_get_opcode_flags(op->opcode);
    if ((ZEND_VM_OP1_FLAGS(flags) & ZEND_VM_OP_MASK) == ZEND_VM_OP_JMP_ADDR) {
        return OP_JMP_ADDR(op, op->op1);
    }
    if ((ZEND_VM_OP2_FLAGS(flags) & ZEND_VM_OP_MASK) == ZEND_VM_OP_JMP_ADDR && op->opcode != ZEND_CATCH) {
        return OP_JMP_ADDR(op, op->op2);
    }
    return (flags & ZEND_VM_EXT_MASK) == ZEND_VM_EXT_JMP_ADDR ? ZEND_OFFSET_TO_OPLINE(op, op->extended_value) : op;
}

static char access_kind(const zend_op *op, bool is_certain) {
    bool is_on_this = op->op1_type == IS_UNUSED;
    switch (op->opcode) {
    case ZEND_ASSIGN_OBJ:
        return is_on_this ? (is_certain ? 'w' : 'm') : 0;
    case ZEND_FETCH_OBJ_W:
        if (!is_on_this || op[1].opcode != ZEND_ASSIGN_DIM) {
            return 'r';
        }
        return is_certain && op[1].op2_type == IS_UNUSED ? 'w' : 'm';
    case ZEND_FETCH_OBJ_R:
    case ZEND_FETCH_OBJ_RW:
    case ZEND_FETCH_OBJ_IS:
    case ZEND_FETCH_OBJ_FUNC_ARG:
    case ZEND_ISSET_ISEMPTY_PROP_OBJ:
        return 'r';
    case ZEND_ASSIGN_OBJ_OP:
    case ZEND_PRE_INC_OBJ:
    case ZEND_PRE_DEC_OBJ:
    case ZEND_POST_INC_OBJ:
    case ZEND_POST_DEC_OBJ:
        return op->result_type == IS_UNUSED ? 'u' : 'r';
    case ZEND_INIT_METHOD_CALL:
    case ZEND_INIT_STATIC_METHOD_CALL:
        return is_on_this ? 'c' : 0;
    default:
        return 0;
    }
}

static void visit_code(const zend_op_array *code, bool is_method, visitor visit, void *data) {
    /* A closure's reads come first, since it may run at any point. */
    for (uint32_t at = 0; at < code->num_dynamic_func_defs; at++) {
        visit_code(code->dynamic_func_defs[at], false, visit, data);
    }
    /* Every call runs the opcodes from here on, as far as the jumps and returns so far show. */
    const zend_op *end = code->opcodes + code->last;
    const zend_op *certain = is_method && code->last_try_catch == 0 ? code->opcodes : end;
    for (const zend_op *op = code->opcodes; op < end; op++) {
        char kind = access_kind(op, op >= certain);
        if (kind != 0) {
            const zval *name = op->op2_type == IS_CONST ? RT_CONSTANT(op, op->op2) : NULL;
            bool is_known = name != NULL && Z_TYPE_P(name) == IS_STRING;
            visit(data, kind, is_known ? Z_STRVAL_P(name) : "", is_known ? Z_STRLEN_P(name) : 0);
        }
        bool returns = op->opcode == ZEND_RETURN || op->opcode == ZEND_RETURN_BY_REF;
        certain = returns ? end : MAX(certain, jump_target(op));
    }
}

/* The names are in lower case. This allocates nothing, so it cannot bail out. */
void talario_visit_accesses(const char *class, size_t class_length, const char *method, size_t method_length,
                            visitor visit, void *data) {
    const zend_class_entry *owner = zend_hash_str_find_ptr(EG(class_table), class, class_length);
    const zend_function *function =
        owner == NULL ? NULL : zend_hash_str_find_ptr(&owner->function_table, method, method_length);
    if (function != NULL && function->type == ZEND_USER_FUNCTION) {
        visit_code(&function->op_array, true, visit, data);
    }
}
