# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Builds the kfi command, in this directory or in O=DIR.

O ?= .
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

libraries := json-c libkeyutils libmnl
objects := $(patsubst %.c,$(O)/%.o,$(wildcard *.c))

override CPPFLAGS += -D_GNU_SOURCE -I../../include/uapi \
	$(shell $(PKG_CONFIG) --cflags $(libraries))
override CFLAGS += -std=gnu11 -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter
override LDLIBS += -lm $(or $(shell $(PKG_CONFIG) --libs $(libraries)), \
	$(error the kfi command needs pkg-config, libjson-c-dev, libkeyutils-dev and libmnl-dev))

$(O)/kfi: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/%.o: %.c Makefile | $(O)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(O):
	mkdir -p $@

.PHONY: clean
clean:
	rm -f $(O)/kfi $(objects) $(objects:.o=.d)

-include $(objects:.o=.d)
