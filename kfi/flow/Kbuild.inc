# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

kfi-y += flow/init.o
