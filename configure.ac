AC_PREREQ([2.69])
AC_INIT([ctffs], [1.2.0])
AC_CONFIG_SRCDIR([src/reading/model/model.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_SYS_LARGEFILE
AC_CHECK_TYPE([__int128], [], [AC_MSG_ERROR([ctffs needs a 64-bit target with __int128])])

AC_CHECK_PROGS([FLEX], [flex])
AC_CHECK_PROGS([BISON], [bison])
AS_IF([test -z "$FLEX" || test -z "$BISON"], [AC_MSG_ERROR([flex and bison are required])])

PKG_CHECK_MODULES([FUSE], [fuse3 >= 3.10])
PKG_CHECK_MODULES([DEPS], [jansson >= 2.10 sqlite3 >= 3.24 libxxhash >= 0.8 libseccomp >= 2.5])
PKG_CHECK_MODULES([CHECK], [check >= 0.15], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

dnl CTFFS_OPTIONAL(name, library, function, header, purpose)
AC_DEFUN([CTFFS_OPTIONAL], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [do not read $5])], [], [with_$1=check])
  AS_IF([test "$with_$1" != no], [
    found=no
    AC_CHECK_HEADER([$4], [AC_CHECK_LIB([$2], [$3], [found=yes])])
    AS_IF([test "$found" = yes],
      [AC_DEFINE(AS_TR_CPP([HAVE_$1]), [1], [Define to read $5.])
       CODEC_LIBS="$CODEC_LIBS -l$2"],
      [test "$with_$1" = yes], [AC_MSG_ERROR([--with-$1 was given, but $4 is missing])])])])
CTFFS_OPTIONAL([zlib], [z], [inflate], [zlib.h], [gzip packets and CRC-32 checksums])
CTFFS_OPTIONAL([bzip2], [bz2], [BZ2_bzDecompress], [bzlib.h], [bzip2 packets])
CTFFS_OPTIONAL([xz], [lzma], [lzma_code], [lzma.h], [xz packets])
CTFFS_OPTIONAL([libmd], [md], [SHA1Init], [sha1.h], [MD5 and SHA-1 checksums])
dnl zlib verifies the CRC of gzip, which libarchive does not.
AS_IF([test "$ac_cv_lib_z_inflate" != yes || test "$with_zlib" = no], [
  AS_IF([test "$with_libarchive" = yes], [AC_MSG_ERROR([--with-libarchive needs zlib])])
  with_libarchive=no])
CTFFS_OPTIONAL([libarchive], [archive], [archive_read_new], [archive.h], [tar and zip archives])
AC_SUBST([CODEC_LIBS])

dnl libiberty is static, so its demangler adds nothing to load.
AC_ARG_WITH([libdw], [AS_HELP_STRING([--without-libdw], [do not read function names])], [],
  [with_libdw=check])
have_libdw=no
AS_IF([test "$with_libdw" != no], [
  PKG_CHECK_EXISTS([libdw >= 0.175],
    [AC_CHECK_HEADER([libiberty/demangle.h],
      [AC_CHECK_LIB([iberty], [cplus_demangle_v3_callback], [have_libdw=yes])])])])
AS_IF([test "$have_libdw" = yes],
  [AC_DEFINE([HAVE_LIBDW], [1], [Define to read function names.])
   AC_SUBST([SYMBOL_LIBS], ['-ldw -lelf -lz -liberty'])],
  [test "$with_libdw" = yes], [AC_MSG_ERROR([--with-libdw needs libdw and libiberty])])
AM_CONDITIONAL([HAVE_LIBDW], [test "$have_libdw" = yes])

dnl Only to know where the Python package goes. Debian's Python does not search where Automake
dnl would put it, so a directory below the prefix that Python does search comes first.
AM_PATH_PYTHON([3.10], [], [:])
AM_CONDITIONAL([HAVE_PYTHON], [test "$PYTHON" != :])
AS_IF([test "$prefix" = NONE], [python_prefix=$ac_default_prefix], [python_prefix=${prefix%/}])
for searched in $($PYTHON -c 'import site; print(*site.getsitepackages())'); do
  AS_CASE([$searched],
    ["$python_prefix"/lib*], [pythondir='${prefix}'${searched@%:@"$python_prefix"}; break])
done

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
