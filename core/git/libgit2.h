/* libgit2, whose functions load it when first called. One that is missing here fails to link. */
#ifndef CORE_GIT_LIBGIT2_H
#define CORE_GIT_LIBGIT2_H

#include <git2.h>
#include <git2/sys/hashsig.h>
#include <git2/sys/mempack.h>

#include "core/base/late.h"

#define git_commit_create_v LATE(LIBGIT2_SONAME, git_commit_create_v)
#define git_diff_buffers LATE(LIBGIT2_SONAME, git_diff_buffers)
#define git_error_last LATE(LIBGIT2_SONAME, git_error_last)
#define git_hashsig_compare LATE(LIBGIT2_SONAME, git_hashsig_compare)
#define git_hashsig_create LATE(LIBGIT2_SONAME, git_hashsig_create)
#define git_hashsig_free LATE(LIBGIT2_SONAME, git_hashsig_free)
#define git_index_add_from_buffer LATE(LIBGIT2_SONAME, git_index_add_from_buffer)
#define git_index_free LATE(LIBGIT2_SONAME, git_index_free)
#define git_index_write LATE(LIBGIT2_SONAME, git_index_write)
#define git_index_write_tree LATE(LIBGIT2_SONAME, git_index_write_tree)
#define git_libgit2_init LATE(LIBGIT2_SONAME, git_libgit2_init)
#define git_merge_file LATE(LIBGIT2_SONAME, git_merge_file)
#define git_merge_file_result_free LATE(LIBGIT2_SONAME, git_merge_file_result_free)
#define git_odb_hashfile LATE(LIBGIT2_SONAME, git_odb_hashfile)
#define git_oid_tostr LATE(LIBGIT2_SONAME, git_oid_tostr)
#define git_repository_free LATE(LIBGIT2_SONAME, git_repository_free)
#define git_repository_index LATE(LIBGIT2_SONAME, git_repository_index)
#define git_repository_init_ext LATE(LIBGIT2_SONAME, git_repository_init_ext)
#define git_signature_free LATE(LIBGIT2_SONAME, git_signature_free)
#define git_signature_now LATE(LIBGIT2_SONAME, git_signature_now)
#define git_tree_free LATE(LIBGIT2_SONAME, git_tree_free)
#define git_tree_lookup LATE(LIBGIT2_SONAME, git_tree_lookup)

#endif
