/* liboqs-python 0.16 binds one function at import that liboqs 0.13 lacks. */

#include <stdbool.h>
#include <stddef.h>

#include <oqs/common.h>
#include <oqs/sig.h>

OQS_API bool OQS_SIG_supports_ctx_str(const char *name);

OQS_API bool OQS_SIG_supports_ctx_str(const char *name)
{
    OQS_SIG *scheme = OQS_SIG_new(name);
    if (scheme == NULL) {
        return false;
    }
    const bool supported = scheme->sig_with_ctx_support;
    OQS_SIG_free(scheme);
    return supported;
}
