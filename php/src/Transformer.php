<?php

declare(strict_types=1);

namespace Talario;

/** A step that learns from a dataset how to change its columns. It leaves the rows and the label as they are. */
interface Transformer extends Persistable
{
    /** Learns from the start, forgetting any earlier fit. */
    public function fit(Dataset $data): static;

    public function transform(Dataset $data): Dataset;
}
