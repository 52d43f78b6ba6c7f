/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Error numbers. Calls return them negated; error entries hold them as they are. */
#ifndef _KFI_ERRNO_H
#define _KFI_ERRNO_H

#include <linux/errno.h>

#define KFI_SUCCESS		0

#define KFI_EPERM		EPERM
#define KFI_ENOENT		ENOENT
#define KFI_EINTR		EINTR
#define KFI_EIO			EIO
#define KFI_E2BIG		E2BIG
#define KFI_EBADF		EBADF
#define KFI_EAGAIN		EAGAIN
#define KFI_ENOMEM		ENOMEM
#define KFI_EACCES		EACCES
#define KFI_EFAULT		EFAULT
#define KFI_EBUSY		EBUSY
#define KFI_EEXIST		EEXIST
#define KFI_ENODEV		ENODEV
#define KFI_EINVAL		EINVAL
#define KFI_EMFILE		EMFILE
#define KFI_ENOSPC		ENOSPC
#define KFI_ENOSYS		ENOSYS
#define KFI_ENOMSG		ENOMSG
#define KFI_ENODATA		ENODATA
#define KFI_EPROTO		EPROTO
#define KFI_EOVERFLOW		EOVERFLOW
#define KFI_EDESTADDRREQ	EDESTADDRREQ
#define KFI_EMSGSIZE		EMSGSIZE
#define KFI_ENOPROTOOPT		ENOPROTOOPT
#define KFI_EOPNOTSUPP		EOPNOTSUPP
#define KFI_EAFNOSUPPORT	EAFNOSUPPORT
#define KFI_EADDRINUSE		EADDRINUSE
#define KFI_EADDRNOTAVAIL	EADDRNOTAVAIL
#define KFI_ENETDOWN		ENETDOWN
#define KFI_ENETUNREACH		ENETUNREACH
#define KFI_ECONNABORTED	ECONNABORTED
#define KFI_ECONNRESET		ECONNRESET
#define KFI_ENOBUFS		ENOBUFS
#define KFI_EISCONN		EISCONN
#define KFI_ENOTCONN		ENOTCONN
#define KFI_ESHUTDOWN		ESHUTDOWN
#define KFI_ETIMEDOUT		ETIMEDOUT
#define KFI_ECONNREFUSED	ECONNREFUSED
#define KFI_EHOSTUNREACH	EHOSTUNREACH
#define KFI_EALREADY		EALREADY
#define KFI_EINPROGRESS		EINPROGRESS
#define KFI_EREMOTEIO		EREMOTEIO
#define KFI_ECANCELED		ECANCELED
#define KFI_EKEYREJECTED	EKEYREJECTED

/* From here up, errors that the kernel has no number for. */
#define KFI_ERRNO_OFFSET	256

#define KFI_EOTHER		256	/* no better number fits */
#define KFI_ETOOSMALL		257	/* the caller's buffer is too short */
#define KFI_EOPBADSTATE		258	/* calls came in the wrong order */
#define KFI_EAVAIL		259	/* an error entry waits to be read */
#define KFI_EBADFLAGS		260	/* a flag that the call does not take */
#define KFI_ENOEQ		261	/* no event queue is bound */
#define KFI_EDOMAIN		262	/* the objects are of different domains */
#define KFI_ENOCQ		263	/* no completion queue is bound */
#define KFI_ECRC		264	/* a checksum did not match */
#define KFI_ETRUNC		265	/* the data was truncated */
#define KFI_ENOKEY		266	/* the key is taken */
#define KFI_ENOAV		267	/* no address vector is bound */
#define KFI_EOVERRUN		268	/* a queue lost entries */

/**
 * kfi_strerror() - describe an error number
 * @errnum: one of the numbers above, of either sign
 *
 * Context: Any context.
 * Return: a constant string, never NULL.
 */
const char *kfi_strerror(int errnum);

#endif /* _KFI_ERRNO_H */
