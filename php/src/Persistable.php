<?php

declare(strict_types=1);

namespace Talario;

/**
 * Lets `ModelStore` save an object and build it again. `PersistsArguments` implements it for most modules.
 *
 * A module's tensors, the modules that it holds and its mode are saved without being mentioned here.
 */
interface Persistable
{
    /**
     * What `fromSaved()` needs.
     *
     * @return array<string, mixed> nulls, booleans, numbers, strings, dtypes, tensors, `Persistable` objects, and arrays
     *     of those. Each comes back with the same type and value.
     */
    public function toSaved(): array;

    /**
     * Builds the object. Anything that it throws is reported as a `FileException`.
     *
     * @param array<string, mixed> $saved comes from a file, which an older release or a stranger may have written
     */
    public static function fromSaved(array $saved): static;
}
