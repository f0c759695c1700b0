/* ota_core._compact, for CPython's stable ABI. ota_core/_compact.pyi is its contract. */

#include "../../python/stream.h" /* first, for Python.h */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "pqota_compact.h"

/* Hashing less than this, twice, is quicker than winning the GIL back. */
#define MIN_BYTES_TO_RELEASE_GIL 1024

typedef struct {
    stream_head head; /* its key and signature are exact bytes objects */
    size_t message_length;
    pqota_compact_request request;
    pqota_compact_stream stream;
} Stream;

/* A converter for "O&". */
static int to_algorithm(PyObject *name, void *result)
{
    Py_ssize_t length = 0;
    const char *text = PyUnicode_AsUTF8AndSize(name, &length);
    if (text == NULL) {
        return 0;
    }
    const pqota_compact_algorithm *algorithm = pqota_compact_find(text, (size_t)length);
    if (algorithm == NULL) {
        PyErr_Format(PyExc_ValueError, "unknown algorithm %R", name);
        return 0;
    }
    *(const pqota_compact_algorithm **)result = algorithm;
    return 1;
}

static const uint8_t *start_of(PyObject *bytes)
{
    return (const uint8_t *)PyBytes_AsString(bytes);
}

static PyObject *stream_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    char *positional_only[] = {"", "", "", NULL};
    const pqota_compact_algorithm *algorithm = NULL;
    PyObject *key = NULL;
    PyObject *signature = NULL;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O&SS:Stream", positional_only,
                                     to_algorithm, &algorithm, &key, &signature)) {
        return NULL;
    }
    PyObject *object = PyType_GenericAlloc(type, 0);
    if (object == NULL) {
        return NULL;
    }
    Stream *self = (Stream *)object;
    self->head.key = PyBytes_FromObject(key);
    self->head.signature = self->head.key == NULL ? NULL : PyBytes_FromObject(signature);
    if (self->head.signature == NULL) {
        Py_DECREF(object);
        return NULL;
    }
    self->request = (pqota_compact_request){
        .algorithm = algorithm,
        .key = start_of(self->head.key),
        .key_length = (size_t)PyBytes_Size(self->head.key),
        .signature = start_of(self->head.signature),
        .signature_length = (size_t)PyBytes_Size(self->head.signature),
    };
    PyThreadState *thread = PyEval_SaveThread();
    pqota_compact_begin(&self->stream, &self->request);
    PyEval_RestoreThread(thread);
    self->head.phase = STREAM_OPEN;
    return object;
}

static void absorb(stream_head *head, const uint8_t *data, size_t length)
{
    Stream *self = (Stream *)head;
    pqota_compact_update(&self->stream, data, length);
    self->message_length += length;
}

static PyObject *stream_update(PyObject *object, PyObject *data)
{
    return stream_feed((stream_head *)object, data, absorb, MIN_BYTES_TO_RELEASE_GIL);
}

static PyObject *stream_finish(PyObject *object, PyObject *Py_UNUSED(arguments))
{
    Stream *self = (Stream *)object;
    if (!stream_claim(&self->head)) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    const pqota_status verdict = pqota_compact_finish(&self->stream, self->message_length);
    PyEval_RestoreThread(thread);
    self->head.phase = STREAM_FINISHED;

    if (verdict == PQOTA_OK) {
        return Py_NewRef(Py_None);
    }
    PyErr_SetString(PyExc_ValueError, verdict == PQOTA_BAD_KEY ? "the key is not valid"
                                                               : "the signature is not valid");
    return NULL;
}

static PyMethodDef stream_methods[] = {
    {"update", stream_update, METH_O, "update($self, data, /)\n--\n\nAdd to the message."},
    {"finish", stream_finish, METH_NOARGS,
     "finish($self, /)\n--\n\nReturn if the signature is valid; otherwise raise ValueError."},
    {0},
};

static PyType_Slot stream_slots[] = {
    {Py_tp_doc, "Stream(algorithm, key, signature, /)\n--\n\nOne verification in progress."},
    {Py_tp_new, (void *)stream_new},
    {Py_tp_dealloc, (void *)stream_dealloc},
    {Py_tp_methods, stream_methods},
    {0},
};

static PyType_Spec stream_spec = {
    .name = "ota_core._compact.Stream",
    .basicsize = sizeof(Stream),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = stream_slots,
};

static PyObject *module_check_key(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const pqota_compact_algorithm *algorithm = NULL;
    PyObject *key = NULL;
    if (!PyArg_ParseTuple(arguments, "O&S:check_key", to_algorithm, &algorithm, &key)) {
        return NULL;
    }
    if (pqota_compact_check_key(algorithm, start_of(key), (size_t)PyBytes_Size(key)) != PQOTA_OK) {
        PyErr_SetString(PyExc_ValueError, "the key is not valid");
        return NULL;
    }
    return Py_NewRef(Py_None);
}

static int module_exec(PyObject *module)
{
    /* PyModule_AddObjectRef passes a NULL value's error on. */
    PyObject *type = PyType_FromSpec(&stream_spec);
    const int result = PyModule_AddObjectRef(module, "Stream", type);
    Py_XDECREF(type);
    return result;
}

static PyMethodDef module_methods[] = {
    {"check_key", module_check_key, METH_VARARGS,
     "check_key($module, algorithm, key, /)\n--\n\nRaise ValueError for a badly encoded key."},
    {0},
};

static PyModuleDef_Slot module_slots[] = {{Py_mod_exec, (void *)module_exec}, {0}};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "ota_core._compact",
    .m_doc = "The compact C verifier. Use it through `ota_core.crypto.verifier`.",
    .m_methods = module_methods,
    .m_slots = module_slots,
};

PyMODINIT_FUNC PyInit__compact(void); /* NOLINT(misc-use-internal-linkage): CPython calls it */

PyMODINIT_FUNC PyInit__compact(void)
{
    return PyModuleDef_Init(&definition);
}
