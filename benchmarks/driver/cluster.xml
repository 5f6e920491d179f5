<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- The simulated cluster: each host has a full-duplex link to one switch that never blocks. -->
<platform version="4.1">
  <cluster id="cluster" prefix="host" suffix="" radical="0-63" speed="80Gf" bw="12.5GBps" lat="1us"
           sharing_policy="SPLITDUPLEX"/>
</platform>
