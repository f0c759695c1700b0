/* pqota.bench._newhope, for the benchmark alone. pqota/bench/_newhope.pyi is its contract. */

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "../tool/stack_probe.h"
#include "newhope.h"

static int to_variant(PyObject *name, void *out)
{
    for (size_t i = 0; i < NEWHOPE_VARIANTS && PyUnicode_Check(name); i++) {
        if (PyUnicode_CompareWithASCIIString(name, newhope_variants[i].name) == 0) {
            *(const newhope_variant **)out = &newhope_variants[i];
            return 1;
        }
    }
    PyErr_Format(PyExc_ValueError, "unknown variant %R", name);
    return 0;
}

/* NULL, with ValueError set, unless there are `size` bytes. */
static const uint8_t *exactly(PyObject *bytes, size_t size, const char *what)
{
    if ((size_t)PyBytes_Size(bytes) != size) {
        PyErr_Format(PyExc_ValueError, "the %s needs %zu bytes, not %zd", what, size,
                     PyBytes_Size(bytes));
        return NULL;
    }
    return (const uint8_t *)PyBytes_AsString(bytes);
}

/* Guarded by the GIL. Not on the stack, where the benchmark would count them as NewHope's. */
static uint8_t first_result[NEWHOPE_MAX_CIPHERTEXT_BYTES];
static uint8_t second_result[NEWHOPE_MAX_SECRET_BYTES];

static PyObject *results(size_t first_size, size_t second_size)
{
    /* Copied before anything can start a collection, whose finalisers could run another thread. */
    PyObject *first = PyBytes_FromStringAndSize((char *)first_result, (Py_ssize_t)first_size);
    PyObject *second = PyBytes_FromStringAndSize((char *)second_result, (Py_ssize_t)second_size);
    return Py_BuildValue("NN", first, second);
}

static PyObject *keypair(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const newhope_variant *variant = NULL;
    PyObject *given = NULL;
    if (!PyArg_ParseTuple(arguments, "O&S", to_variant, &variant, &given)) {
        return NULL;
    }
    const uint8_t *seed = exactly(given, NEWHOPE_KEYPAIR_SEED_BYTES, "seed");
    if (seed == NULL) {
        return NULL;
    }
    newhope_keypair(variant, first_result, second_result, seed);
    return results(variant->public_bytes, variant->secret_bytes);
}

static PyObject *encapsulate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const newhope_variant *variant = NULL;
    PyObject *given[2] = {NULL};
    if (!PyArg_ParseTuple(arguments, "O&SS", to_variant, &variant, &given[0], &given[1])) {
        return NULL;
    }
    const uint8_t *key = exactly(given[0], variant->public_bytes, "public key");
    const uint8_t *seed = key != NULL ? exactly(given[1], NEWHOPE_SEED_BYTES, "seed") : NULL;
    if (seed == NULL) {
        return NULL;
    }
    newhope_encapsulate(variant, first_result, second_result, key, seed);
    return results(variant->ciphertext_bytes, NEWHOPE_SHARED_BYTES);
}

static PyObject *decapsulate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const newhope_variant *variant = NULL;
    PyObject *given[2] = {NULL};
    if (!PyArg_ParseTuple(arguments, "O&SS", to_variant, &variant, &given[0], &given[1])) {
        return NULL;
    }
    const uint8_t *key = exactly(given[0], variant->secret_bytes, "secret key");
    const uint8_t *ciphertext =
        key != NULL ? exactly(given[1], variant->ciphertext_bytes, "ciphertext") : NULL;
    if (ciphertext == NULL) {
        return NULL;
    }
    newhope_decapsulate(variant, first_result, ciphertext, key);
    return PyBytes_FromStringAndSize((char *)first_result, NEWHOPE_SHARED_BYTES);
}

static PyObject *stack_used(PyObject *Py_UNUSED(module), PyObject *function)
{
    const uintptr_t painted = stack_paint();
    PyObject *result = PyObject_CallNoArgs(function);
    const size_t used = stack_used_since(painted);
    if (result == NULL) {
        return NULL;
    }
    Py_DECREF(result);
    return PyLong_FromSize_t(used);
}

static PyMethodDef methods[] = {
    {"keypair", keypair, METH_VARARGS, NULL},
    {"encapsulate", encapsulate, METH_VARARGS, NULL},
    {"decapsulate", decapsulate, METH_VARARGS, NULL},
    {"stack_used", stack_used, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "pqota.bench._newhope",
    .m_doc = "NewHope, for comparison only.",
    .m_size = -1,
    .m_methods = methods,
};

PyMODINIT_FUNC PyInit__newhope(void); /* NOLINT(misc-use-internal-linkage): CPython calls it */

PyMODINIT_FUNC PyInit__newhope(void)
{
    return PyModule_Create(&definition);
}
