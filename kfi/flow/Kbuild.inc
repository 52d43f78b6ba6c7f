# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

kfi-y += flow/init.o flow/buffer.o flow/pool.o flow/window.o flow/surplus.o
kfi-y += flow/dispatch.o flow/settings.o flow/hello.o flow/channel.o flow/listener.o
kfi-y += flow/receive.o flow/send.o flow/transmit.o flow/control.o

CFLAGS_flow/init.o += -I$(src)
