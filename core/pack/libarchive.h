/* libarchive, whose functions load it when first called. One that is missing here fails to link. */
#ifndef CORE_PACK_LIBARCHIVE_H
#define CORE_PACK_LIBARCHIVE_H

#include <archive.h>
#include <archive_entry.h>

#include "core/base/late.h"

#define archive_entry_filetype LATE(LIBARCHIVE_SONAME, archive_entry_filetype)
#define archive_entry_free LATE(LIBARCHIVE_SONAME, archive_entry_free)
#define archive_entry_hardlink LATE(LIBARCHIVE_SONAME, archive_entry_hardlink)
#define archive_entry_new LATE(LIBARCHIVE_SONAME, archive_entry_new)
#define archive_entry_pathname LATE(LIBARCHIVE_SONAME, archive_entry_pathname)
#define archive_entry_set_mode LATE(LIBARCHIVE_SONAME, archive_entry_set_mode)
#define archive_entry_set_mtime LATE(LIBARCHIVE_SONAME, archive_entry_set_mtime)
#define archive_entry_set_pathname LATE(LIBARCHIVE_SONAME, archive_entry_set_pathname)
#define archive_entry_set_size LATE(LIBARCHIVE_SONAME, archive_entry_set_size)
#define archive_entry_size LATE(LIBARCHIVE_SONAME, archive_entry_size)
#define archive_errno LATE(LIBARCHIVE_SONAME, archive_errno)
#define archive_error_string LATE(LIBARCHIVE_SONAME, archive_error_string)
#define archive_filter_bytes LATE(LIBARCHIVE_SONAME, archive_filter_bytes)
#define archive_filter_count LATE(LIBARCHIVE_SONAME, archive_filter_count)
#define archive_read_data LATE(LIBARCHIVE_SONAME, archive_read_data)
#define archive_read_free LATE(LIBARCHIVE_SONAME, archive_read_free)
#define archive_read_new LATE(LIBARCHIVE_SONAME, archive_read_new)
#define archive_read_next_header LATE(LIBARCHIVE_SONAME, archive_read_next_header)
#define archive_read_open_fd LATE(LIBARCHIVE_SONAME, archive_read_open_fd)
#define archive_read_support_filter_gzip LATE(LIBARCHIVE_SONAME, archive_read_support_filter_gzip)
#define archive_read_support_format_tar LATE(LIBARCHIVE_SONAME, archive_read_support_format_tar)
#define archive_write_add_filter_gzip LATE(LIBARCHIVE_SONAME, archive_write_add_filter_gzip)
#define archive_write_close LATE(LIBARCHIVE_SONAME, archive_write_close)
#define archive_write_data LATE(LIBARCHIVE_SONAME, archive_write_data)
#define archive_write_free LATE(LIBARCHIVE_SONAME, archive_write_free)
#define archive_write_header LATE(LIBARCHIVE_SONAME, archive_write_header)
#define archive_write_new LATE(LIBARCHIVE_SONAME, archive_write_new)
#define archive_write_open_fd LATE(LIBARCHIVE_SONAME, archive_write_open_fd)
#define archive_write_set_filter_option LATE(LIBARCHIVE_SONAME, archive_write_set_filter_option)
#define archive_write_set_format_pax_restricted                                                    \
	LATE(LIBARCHIVE_SONAME, archive_write_set_format_pax_restricted)

#endif
