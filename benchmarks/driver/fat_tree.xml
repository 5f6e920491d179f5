<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 64 nodes of 16 cores, 8 under each leaf switch, in a two-level fat tree of full bandwidth.
     Messages within a node take the loopback. Computation takes no time. -->
<platform version="4.1">
  <config>
    <prop id="smpi/wtime" value="0"/>
    <!-- Each send and each receive costs its rank 0.3 microseconds. -->
    <prop id="smpi/os" value="0:3e-7:0"/>
    <prop id="smpi/ois" value="0:3e-7:0"/>
    <prop id="smpi/or" value="0:3e-7:0"/>
  </config>
  <zone id="world" routing="Full">
    <cluster id="tree" prefix="node" suffix="" radical="0-63" core="16" speed="1Gf"
             bw="12.5GBps" lat="0.5us" sharing_policy="SPLITDUPLEX"
             loopback_bw="8GBps" loopback_lat="0.2us"
             topology="FAT_TREE" topo_parameters="2;8,8;1,8;1,1"/>
  </zone>
</platform>
