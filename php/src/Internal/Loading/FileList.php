<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Countable;
use Override;
use Talario\DType;
use Talario\Tensor;

/**
 * Paths as one run of bytes, outside PHP's heap: a million of them in an array would pass its usual limit.
 *
 * @internal
 */
final class FileList implements Countable
{
    /** How many bytes PHP holds at a time. */
    private const AT_ONCE = 1 << 20;

    private readonly Tensor $bytes;

    /** Where each name starts, and where the last ends. */
    private readonly Tensor $offsets;

    /**
     * @param string $prefix what every path starts with, which is no part of the list's identity
     * @param iterable<string> $names
     */
    public function __construct(
        public readonly string $prefix,
        iterable $names,
    ) {
        $vector = static fn(string $bytes): Tensor => Tensor::fromBytes($bytes, [strlen($bytes)], DType::UInt8, 'cpu');
        [$chunks, $chunk] = [[], ''];
        $lengths = (static function () use ($names, $vector, &$chunks, &$chunk): iterable {
            yield 0;
            foreach ($names as $name) {
                $chunk .= $name;
                if (strlen($chunk) >= self::AT_ONCE) {
                    [$chunks[], $chunk] = [$vector($chunk), ''];
                }
                yield strlen($name);
            }
        })();
        $this->offsets = Indices::of($lengths, 'a list of files')->cumsum(0);
        $this->bytes = Tensor::cat([...$chunks, $vector($chunk)]);
    }

    #[Override]
    public function count(): int
    {
        return count($this->offsets) - 1;
    }

    public function name(int $index): string
    {
        [$start, $end] = Indices::some($this->offsets, $index, 2);
        return $this->bytes->narrow(0, $start, $end - $start)->toBytes();
    }

    public function path(int $index): string
    {
        return $this->prefix . $this->name($index);
    }

    /** A hash of the names and the files' sizes. Their contents would take an epoch to read. */
    public function fingerprint(): string
    {
        $hash = hash_init('xxh128');
        clearstatcache();
        for ($index = 0; $index < count($this); $index++) {
            $name = $this->name($index);
            // @mago-expect lint:no-error-control-operator A file that cannot be read is reported when it is.
            hash_update($hash, "{$name}\0" . (int) @filesize($this->prefix . $name) . "\0");
        }
        return hash_final($hash);
    }
}
