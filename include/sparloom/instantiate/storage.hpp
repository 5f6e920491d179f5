#pragma once

#include <sparloom/storage/api/instances.hpp>
#include <sparloom/storage/automatic.hpp>
#include <sparloom/storage/csc.hpp>

#define SPARLOOM_INSTANTIATE_STORAGE(T) SPARLOOM_STORAGE_INSTANCES(template, T)
