/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Error numbers. Calls return them negated; error entries hold them as they are. */
#ifndef _KFI_ERRNO_H
#define _KFI_ERRNO_H

#include <linux/errno.h>

#define KFI_SUCCESS		0

/* Each of Linux's numbers, but for ENOKEY: KFI_ENOKEY is one of kfi's own. */
#define KFI_EPERM		EPERM
#define KFI_ENOENT		ENOENT
#define KFI_ESRCH		ESRCH
#define KFI_EINTR		EINTR
#define KFI_EIO			EIO
#define KFI_ENXIO		ENXIO
#define KFI_E2BIG		E2BIG
#define KFI_ENOEXEC		ENOEXEC
#define KFI_EBADF		EBADF
#define KFI_ECHILD		ECHILD
#define KFI_EAGAIN		EAGAIN
#define KFI_ENOMEM		ENOMEM
#define KFI_EACCES		EACCES
#define KFI_EFAULT		EFAULT
#define KFI_ENOTBLK		ENOTBLK
#define KFI_EBUSY		EBUSY
#define KFI_EEXIST		EEXIST
#define KFI_EXDEV		EXDEV
#define KFI_ENODEV		ENODEV
#define KFI_ENOTDIR		ENOTDIR
#define KFI_EISDIR		EISDIR
#define KFI_EINVAL		EINVAL
#define KFI_ENFILE		ENFILE
#define KFI_EMFILE		EMFILE
#define KFI_ENOTTY		ENOTTY
#define KFI_ETXTBSY		ETXTBSY
#define KFI_EFBIG		EFBIG
#define KFI_ENOSPC		ENOSPC
#define KFI_ESPIPE		ESPIPE
#define KFI_EROFS		EROFS
#define KFI_EMLINK		EMLINK
#define KFI_EPIPE		EPIPE
#define KFI_EDOM		EDOM
#define KFI_ERANGE		ERANGE
#define KFI_EDEADLK		EDEADLK
#define KFI_ENAMETOOLONG	ENAMETOOLONG
#define KFI_ENOLCK		ENOLCK
#define KFI_ENOSYS		ENOSYS
#define KFI_ENOTEMPTY		ENOTEMPTY
#define KFI_ELOOP		ELOOP
#define KFI_EWOULDBLOCK		EWOULDBLOCK
#define KFI_ENOMSG		ENOMSG
#define KFI_EIDRM		EIDRM
#define KFI_ECHRNG		ECHRNG
#define KFI_EL2NSYNC		EL2NSYNC
#define KFI_EL3HLT		EL3HLT
#define KFI_EL3RST		EL3RST
#define KFI_ELNRNG		ELNRNG
#define KFI_EUNATCH		EUNATCH
#define KFI_ENOCSI		ENOCSI
#define KFI_EL2HLT		EL2HLT
#define KFI_EBADE		EBADE
#define KFI_EBADR		EBADR
#define KFI_EXFULL		EXFULL
#define KFI_ENOANO		ENOANO
#define KFI_EBADRQC		EBADRQC
#define KFI_EBADSLT		EBADSLT
#define KFI_EDEADLOCK		EDEADLOCK
#define KFI_EBFONT		EBFONT
#define KFI_ENOSTR		ENOSTR
#define KFI_ENODATA		ENODATA
#define KFI_ETIME		ETIME
#define KFI_ENOSR		ENOSR
#define KFI_ENONET		ENONET
#define KFI_ENOPKG		ENOPKG
#define KFI_EREMOTE		EREMOTE
#define KFI_ENOLINK		ENOLINK
#define KFI_EADV		EADV
#define KFI_ESRMNT		ESRMNT
#define KFI_ECOMM		ECOMM
#define KFI_EPROTO		EPROTO
#define KFI_EMULTIHOP		EMULTIHOP
#define KFI_EDOTDOT		EDOTDOT
#define KFI_EBADMSG		EBADMSG
#define KFI_EOVERFLOW		EOVERFLOW
#define KFI_ENOTUNIQ		ENOTUNIQ
#define KFI_EBADFD		EBADFD
#define KFI_EREMCHG		EREMCHG
#define KFI_ELIBACC		ELIBACC
#define KFI_ELIBBAD		ELIBBAD
#define KFI_ELIBSCN		ELIBSCN
#define KFI_ELIBMAX		ELIBMAX
#define KFI_ELIBEXEC		ELIBEXEC
#define KFI_EILSEQ		EILSEQ
#define KFI_ERESTART		ERESTART
#define KFI_ESTRPIPE		ESTRPIPE
#define KFI_EUSERS		EUSERS
#define KFI_ENOTSOCK		ENOTSOCK
#define KFI_EDESTADDRREQ	EDESTADDRREQ
#define KFI_EMSGSIZE		EMSGSIZE
#define KFI_EPROTOTYPE		EPROTOTYPE
#define KFI_ENOPROTOOPT		ENOPROTOOPT
#define KFI_EPROTONOSUPPORT	EPROTONOSUPPORT
#define KFI_ESOCKTNOSUPPORT	ESOCKTNOSUPPORT
#define KFI_EOPNOTSUPP		EOPNOTSUPP
#define KFI_EPFNOSUPPORT	EPFNOSUPPORT
#define KFI_EAFNOSUPPORT	EAFNOSUPPORT
#define KFI_EADDRINUSE		EADDRINUSE
#define KFI_EADDRNOTAVAIL	EADDRNOTAVAIL
#define KFI_ENETDOWN		ENETDOWN
#define KFI_ENETUNREACH		ENETUNREACH
#define KFI_ENETRESET		ENETRESET
#define KFI_ECONNABORTED	ECONNABORTED
#define KFI_ECONNRESET		ECONNRESET
#define KFI_ENOBUFS		ENOBUFS
#define KFI_EISCONN		EISCONN
#define KFI_ENOTCONN		ENOTCONN
#define KFI_ESHUTDOWN		ESHUTDOWN
#define KFI_ETOOMANYREFS	ETOOMANYREFS
#define KFI_ETIMEDOUT		ETIMEDOUT
#define KFI_ECONNREFUSED	ECONNREFUSED
#define KFI_EHOSTDOWN		EHOSTDOWN
#define KFI_EHOSTUNREACH	EHOSTUNREACH
#define KFI_EALREADY		EALREADY
#define KFI_EINPROGRESS		EINPROGRESS
#define KFI_ESTALE		ESTALE
#define KFI_EUCLEAN		EUCLEAN
#define KFI_ENOTNAM		ENOTNAM
#define KFI_ENAVAIL		ENAVAIL
#define KFI_EISNAM		EISNAM
#define KFI_EREMOTEIO		EREMOTEIO
#define KFI_EDQUOT		EDQUOT
#define KFI_ENOMEDIUM		ENOMEDIUM
#define KFI_EMEDIUMTYPE		EMEDIUMTYPE
#define KFI_ECANCELED		ECANCELED
#define KFI_EKEYEXPIRED		EKEYEXPIRED
#define KFI_EKEYREVOKED		EKEYREVOKED
#define KFI_EKEYREJECTED	EKEYREJECTED
#define KFI_EOWNERDEAD		EOWNERDEAD
#define KFI_ENOTRECOVERABLE	ENOTRECOVERABLE
#define KFI_ERFKILL		ERFKILL
#define KFI_EHWPOISON		EHWPOISON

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
 * Return: a constant string, never NULL. Numbers that kfi never gives may read as unknown.
 */
const char *kfi_strerror(int errnum);

#endif /* _KFI_ERRNO_H */
