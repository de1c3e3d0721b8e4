<?php

declare(strict_types=1);

namespace Talario\Internal\Search;

use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Digest;
use Talario\Internal\Persistence\Guard;
use Talario\Internal\Support\Memory;
use Talario\Internal\Support\TypeCheck;
use Talario\Pretrained\Embedder;
use Talario\Tensor;

/**
 * The saved form of an index's embedder. Its files are tensors, so that opening an index does not parse a tokenizer's
 * megabytes as part of the JSON.
 *
 * @internal
 */
final class EmbedderStore
{
    /** With capitals, accents and other scripts, which tokenizers' settings treat differently. */
    private const PROBE = 'Which Café is 42 m from Zoë’s? 猫, привет!';

    /** @return array<string, mixed> */
    public static function pack(Embedder $embedder): array
    {
        /** @var array{model: array{files: array<string, string>}} $saved */
        $saved = $embedder->toSaved();
        $tensor = static fn(string $file): Tensor => Tensor::fromBytes($file, [strlen($file)], DType::UInt8, 'cpu');
        $saved['model']['files'] = array_map($tensor, $saved['model']['files']);
        return $saved;
    }

    /** @param array<array-key, mixed> $saved */
    public static function unpack(array $saved): Embedder
    {
        return Guard::run("cannot load the index's embedder", static function () use ($saved): Embedder {
            $text = static function (Tensor $file): string {
                Memory::expect($file->numel(), "the index's embedder");
                return $file->toBytes();
            };
            /** @var array<array-key, mixed> $model */
            $model = TypeCheck::like($saved['model'] ?? null, [], 'its model');
            $model['files'] = array_map($text, TypeCheck::like($model['files'] ?? null, [], 'its files'));
            /** @var array<string, mixed> $saved */
            return Embedder::fromSaved(['model' => $model] + $saved);
        });
    }

    /** Refuses an index's embedder unless the other has the same weights, and uses them in the same way. */
    public static function expectSame(Embedder $own, Embedder $other, string $dir): void
    {
        $digests = static function (Embedder $embedder): array {
            /** @var array{model: array{weights: array<string, Tensor>}} $saved */
            $saved = $embedder->toSaved();
            return array_map(Digest::tensor(...), $saved['model']['weights']);
        };
        self::expectAlike($own, $other, $dir);
        if ($digests($own) !== $digests($other)) {
            throw self::mismatch($dir);
        }
    }

    /** The quick part of that: both give one text the same bits, which depend on every layer. */
    public static function expectAlike(Embedder $own, Embedder $other, string $dir): void
    {
        $probe = static fn(Embedder $one): array => [$one->similarity(), $one->embed(self::PROBE)->toBytes()];
        if ($probe($own) !== $probe($other)) {
            throw self::mismatch($dir);
        }
    }

    private static function mismatch(string $dir): ArgumentException
    {
        return new ArgumentException(
            "the index in {$dir} was built with another embedder, whose vectors cannot be compared with this "
            . "one's; put the texts into a new index",
        );
    }
}
