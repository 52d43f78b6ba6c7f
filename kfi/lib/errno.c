// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The text of each error number. */

#include <linux/export.h>
#include <linux/kernel.h>
#include <kfi_errno.h>

static const struct {
	int errnum;
	const char *text;
} errors[] = {
	{ KFI_SUCCESS, "Success" },
	{ KFI_EPERM, "Operation not permitted" },
	{ KFI_ENOENT, "No such entry" },
	{ KFI_EINTR, "Interrupted by a signal" },
	{ KFI_EIO, "Input/output error" },
	{ KFI_E2BIG, "Too large for the device" },
	{ KFI_EBADF, "Bad handle" },
	{ KFI_EAGAIN, "Try again" },
	{ KFI_ENOMEM, "Out of memory" },
	{ KFI_EACCES, "Permission denied" },
	{ KFI_EFAULT, "Bad memory address" },
	{ KFI_EBUSY, "Still in use" },
	{ KFI_EEXIST, "Exists already" },
	{ KFI_ENODEV, "No such device" },
	{ KFI_EINVAL, "Invalid argument" },
	{ KFI_EMFILE, "Too many open objects" },
	{ KFI_ENOSPC, "No space left" },
	{ KFI_ENOSYS, "Not implemented" },
	{ KFI_ENOMSG, "No such message" },
	{ KFI_ENODATA, "Nothing matches" },
	{ KFI_EPROTO, "Protocol error" },
	{ KFI_EOVERFLOW, "Value too large" },
	{ KFI_EDESTADDRREQ, "No peer address was given" },
	{ KFI_EMSGSIZE, "Message too long" },
	{ KFI_ENOPROTOOPT, "No such option" },
	{ KFI_EOPNOTSUPP, "Operation not supported" },
	{ KFI_EAFNOSUPPORT, "Address is neither IPv4 nor IPv6" },
	{ KFI_EADDRINUSE, "Address in use" },
	{ KFI_EADDRNOTAVAIL, "Address not available" },
	{ KFI_ENETDOWN, "Network is down" },
	{ KFI_ENETUNREACH, "Network is unreachable" },
	{ KFI_ECONNABORTED, "Connection aborted" },
	{ KFI_ECONNRESET, "Connection ended by the peer" },
	{ KFI_ENOBUFS, "No buffer available" },
	{ KFI_EISCONN, "Connected already" },
	{ KFI_ENOTCONN, "Not connected" },
	{ KFI_ESHUTDOWN, "Connection was shut down" },
	{ KFI_ETIMEDOUT, "Timed out" },
	{ KFI_ECONNREFUSED, "Connection refused" },
	{ KFI_EHOSTUNREACH, "Host is unreachable" },
	{ KFI_EALREADY, "Begun already" },
	{ KFI_EINPROGRESS, "In progress" },
	{ KFI_EREMOTEIO, "The peer refused the operation" },
	{ KFI_ECANCELED, "Operation canceled" },
	{ KFI_EKEYREJECTED, "Key was rejected" },
	{ KFI_EOTHER, "Unspecified error" },
	{ KFI_ETOOSMALL, "Buffer too small" },
	{ KFI_EOPBADSTATE, "Not allowed in this state" },
	{ KFI_EAVAIL, "An error entry is waiting" },
	{ KFI_EBADFLAGS, "Flags not supported" },
	{ KFI_ENOEQ, "No event queue is bound" },
	{ KFI_EDOMAIN, "Wrong domain" },
	{ KFI_ENOCQ, "No completion queue is bound" },
	{ KFI_ECRC, "Checksum mismatch" },
	{ KFI_ETRUNC, "Data was cut short" },
	{ KFI_ENOKEY, "Key not available" },
	{ KFI_ENOAV, "No address vector is bound" },
	{ KFI_EOVERRUN, "Queue overrun" },
};

const char *kfi_strerror(int errnum)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(errors); i++)
		if (errnum == errors[i].errnum || errnum == -errors[i].errnum)
			return errors[i].text;
	return "Unknown error";
}
EXPORT_SYMBOL(kfi_strerror);
