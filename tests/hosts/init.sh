#!/busybox sh
# The emulated guest's first process. It shows the host's files, and runs /script in a cgroup that
# has the version 2 controllers.
set -e
/busybox mkdir /bin /host /disk
/busybox --install -s /bin
export PATH=/usr/sbin:/usr/bin:/bin
mount -t devtmpfs none /dev
for module in /modules/*; do insmod "$module"; done

mount -t 9p -o trans=virtio,version=9p2000.L,cache=loose,msize=524288,ro host /host
mount -t proc none /host/proc
mount -t sysfs none /host/sys
mount -t cgroup2 -o nsdelegate none /host/sys/fs/cgroup
mount -t devtmpfs none /host/dev
mkdir -p /host/dev/pts /host/dev/shm
mount -t devpts none /host/dev/pts
mount -t tmpfs none /host/dev/shm
ln -s /proc/self/fd /host/dev/fd
mount -t tmpfs none /host/run
mount -t ext4 /dev/vda /host/var/tmp
chmod 1777 /host/var/tmp
cp /script /host/run/script
ip link set lo up

echo '+cpu +memory +pids' >/host/sys/fs/cgroup/cgroup.subtree_control
mkdir /host/sys/fs/cgroup/tests

# A process in a chroot may make no user namespace, so the root has to be replaced.
exec switch_root /host /bin/sh -c '
  TMPDIR=/var/tmp sh -c "echo 0 >/sys/fs/cgroup/tests/cgroup.procs; . /run/script" >/dev/ttyS1 2>&1
  echo "the script exited with $?"
  stty -F /dev/ttyS1 sane  # Waits until all is written.
'
