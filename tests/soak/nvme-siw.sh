# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug
# timeout: 1800
#
# kfi_nvme loses its connections under load on siw. If known failure nvmet-siw-hang
# strikes, this fails.

# shellcheck source=tests/system/nvme.sh
. tests/system/nvme.sh

test_load_on_siw_survives_a_reset_a_target_restart_and_a_lost_device() {
	use_device siw0
	survive_failures_under_load
}
