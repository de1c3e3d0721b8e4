<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Talario\Internal\Handle;
use Talario\Internal\Native;

/**
 * One commit of a repository on the Hugging Face hub. Make one for each load, so that its files belong together.
 *
 * @internal
 */
final class Hub
{
    /** @var array<string, string> Values for the `HF_*` and proxy variables that the environment lacks. */
    public static array $defaults = [];

    public readonly Handle $repository;

    public function __construct(string $name, string $revision)
    {
        $this->repository = Native::hubRepository($name, $revision, self::$defaults);
    }

    /** The file's path in the cache, or null if the repository lacks it. If that cannot be known, it throws. */
    public function file(string $name): ?string
    {
        return Native::hubFile($this->repository, $name);
    }
}
