/*
 * The constants of LLVM's extensible binary sample profile, as its SampleProf.h has them. A file
 * has a magic number, a version, a table of sections (type, flags, offset and size), and the
 * sections.
 */
#pragma once

#define PD_EXTBINARY_MAGIC 0x5350524f46343204 /* "SPROF42" and the form's number */
#define PD_EXTBINARY_VERSION 103
/* Version 104 differs from 103 only where the type or the flags of a section say so. */
#define PD_EXTBINARY_NEWEST_VERSION 104

enum pd_extbinary_section {
	PD_SEC_SUMMARY = 1,
	PD_SEC_NAMES = 2,
	PD_SEC_SYMBOLS = 3,
	PD_SEC_OFFSETS = 4,
	PD_SEC_METADATA = 5,
	PD_SEC_CONTEXTS = 6,
	PD_SEC_BODIES = 32, /* the higher types hold records as well */
};

#define PD_SEC_IS_COMPRESSED 1ull
#define PD_SEC_IS_FLAT 2ull

/* The upper half of a section's flags means something else for each type. */
#define PD_SEC_OWN_FLAG(bit) (1ull << (32 + (bit)))
#define PD_SUMMARY_IS_PARTIAL PD_SEC_OWN_FLAG(0)
#define PD_SUMMARY_HAS_CONTEXTS PD_SEC_OWN_FLAG(1)
#define PD_SUMMARY_IS_FLOW_SENSITIVE PD_SEC_OWN_FLAG(2)
#define PD_SUMMARY_IS_PREINLINED PD_SEC_OWN_FLAG(4)
#define PD_SUMMARY_HAS_VTABLES PD_SEC_OWN_FLAG(5)
#define PD_NAMES_ARE_MD5 PD_SEC_OWN_FLAG(0)
#define PD_NAMES_ARE_FIXED PD_SEC_OWN_FLAG(1)
#define PD_NAMES_ARE_UNIQUE PD_SEC_OWN_FLAG(2)
#define PD_NAMES_ARE_INDEXED PD_SEC_OWN_FLAG(3)
#define PD_SYMBOLS_ARE_MD5 PD_SEC_OWN_FLAG(0)
#define PD_OFFSETS_ARE_ORDERED PD_SEC_OWN_FLAG(0)
#define PD_METADATA_HAS_CHECKSUMS PD_SEC_OWN_FLAG(0)
#define PD_METADATA_HAS_ATTRIBUTES PD_SEC_OWN_FLAG(1)
