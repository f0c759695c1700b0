/* What the Stream types of both extensions share: what they hold, and who may use them when. */
#ifndef PQOTA_PYTHON_STREAM_H
#define PQOTA_PYTHON_STREAM_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* BUSY is 0, so a new object is its maker's alone. */
typedef enum { STREAM_BUSY, STREAM_OPEN, STREAM_FINISHED } stream_phase;

typedef struct {
    PyObject base;
    /* The verifier points into these two. Neither can refer back, so there is no cycle. */
    PyObject *key;
    PyObject *signature;
    stream_phase phase; /* guarded by the GIL; while BUSY, one thread owns the verifier */
} stream_head;

static inline void free_instance(PyObject *object)
{
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF(type);
}

static inline void stream_dealloc(PyObject *object)
{
    const stream_head *head = (stream_head *)object;
    Py_XDECREF(head->key);
    Py_XDECREF(head->signature);
    free_instance(object);
}

/* Two threads feeding one stream hash a message that neither meant: refuse, rather than queue. */
static inline bool stream_claim(stream_head *head)
{
    if (head->phase != STREAM_OPEN) {
        PyErr_SetString(PyExc_RuntimeError, head->phase == STREAM_BUSY
                                                ? "the stream is in use by another thread"
                                                : "the stream is already finished");
        return false;
    }
    head->phase = STREAM_BUSY;
    return true;
}

/* The body of `update`. `absorb` may run without the GIL. */
static inline PyObject *stream_feed(stream_head *head, PyObject *data,
                                    void (*absorb)(stream_head *, const uint8_t *, size_t),
                                    Py_ssize_t min_bytes_to_release_gil)
{
    Py_buffer view;
    if (PyObject_GetBuffer(data, &view, PyBUF_SIMPLE) < 0) {
        return NULL;
    }
    const bool claimed = stream_claim(head);
    if (claimed) {
        PyThreadState *thread = view.len >= min_bytes_to_release_gil ? PyEval_SaveThread() : NULL;
        absorb(head, view.buf, (size_t)view.len);
        if (thread != NULL) {
            PyEval_RestoreThread(thread);
        }
        head->phase = STREAM_OPEN;
    }
    PyBuffer_Release(&view);
    return claimed ? Py_NewRef(Py_None) : NULL;
}

#endif
