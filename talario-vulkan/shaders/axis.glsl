// `Axis` in talario-core: an index that stands for three nested dimensions.

struct Axis {
    uint middle_size;
    uint inner_size;
    int outer_stride;
    int middle_stride;
    int inner_stride;
};

struct Matrix {
    Axis batch;
    Axis rows;
    Axis columns;
};

// An index's offset along each of its three dimensions.
ivec3 locate(Axis axis, uint index) {
    uint outer = index / axis.inner_size;
    return ivec3(outer / axis.middle_size, outer % axis.middle_size, index % axis.inner_size)
        * ivec3(axis.outer_stride, axis.middle_stride, axis.inner_stride);
}

int offset(Axis axis, uint index) {
    ivec3 parts = locate(axis, index);
    return parts.x + parts.y + parts.z;
}
