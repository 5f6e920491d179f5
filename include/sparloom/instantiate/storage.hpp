#pragma once

#include <sparloom/api.hpp>
#include <sparloom/storage/detail/automatic.hpp>
#include <sparloom/storage/detail/csc.hpp>

#define SPARLOOM_INSTANTIATE_STORAGE(T) SPARLOOM_STORAGE_INSTANCES(template, T)
