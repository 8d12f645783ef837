/* A CPython 3.11 extension with two walkers: the VM's own traceback dump, and one that follows its
 * frames. Profile events give the truth, and a frame's id is its code object. docs/your-vm.md
 * builds and runs it.
 *
 * watch(function, argument) calls a function under test, and must be called from the top level. */
#include <Python.h>
#include <internal/pycore_frame.h>
#include <walkcheck/marks.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void _Py_DumpTraceback(int descriptor, PyThreadState *thread);

static PyThreadState *thread;

/* What faulthandler does in a signal handler: --walker guest:dump_traceback --safety-only */
size_t dump_traceback(void *ucontext, const uintptr_t *ids, size_t max)
{
    (void)ucontext, (void)ids, (void)max;
    _Py_DumpTraceback(STDERR_FILENO, thread);
    return 0;
}

/* --walker guest:python_frames. It trusts the newest C frame, as the dump does. */
size_t python_frames(void *ucontext, uintptr_t *ids, size_t max)
{
    (void)ucontext;
    size_t count = 0;
    for (_PyInterpreterFrame *frame = thread->cframe->current_frame; frame && count < max;
         frame = frame->previous)
        if (!_PyFrame_IsIncomplete(frame))
            ids[count++] = (uintptr_t)frame->f_code;
    return count;
}

static void enter(PyFrameObject *frame)
{
    PyCodeObject *code = PyFrame_GetCode(frame);
    wk_mark_enter((uintptr_t)code, PyUnicode_AsUTF8(code->co_name));
    wk_mark_settle();
    Py_DECREF(code);
}

static int on_event(PyObject *data, PyFrameObject *frame, int event, PyObject *argument)
{
    (void)data, (void)argument;
    if (event == PyTrace_CALL)
        enter(frame);
    else if (event == PyTrace_RETURN)
        wk_mark_leave();
    wk_mark_drift();
    return 0;
}

/* For --within. */
__attribute__((noinline)) PyObject *watched(PyObject *function, PyObject *argument)
{
    wk_mark_drift();
    PyObject *result = PyObject_CallOneArg(function, argument);
    wk_mark_settle();
    return result;
}

static PyObject *watch(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *function = NULL;
    PyObject *argument = NULL;
    if (!PyArg_ParseTuple(arguments, "OO", &function, &argument))
        return NULL;
    thread = PyThreadState_Get();
    enter(PyEval_GetFrame());
    PyEval_SetProfile(on_event, NULL);
    PyObject *result = watched(function, argument);
    PyEval_SetProfile(NULL, NULL);
    wk_mark_leave();
    return result;
}

PyMODINIT_FUNC PyInit_python_frames(void)
{
    static PyMethodDef methods[] = {{"watch", watch, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "python_frames",
                                 .m_methods = methods};
    return PyModule_Create(&module);
}
