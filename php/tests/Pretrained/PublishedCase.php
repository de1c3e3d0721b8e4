<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Quantization;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\Tokens;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\Pretrained\Tokenizer;
use Talario\Tensor;
use Talario\Tests\Saved\StoreCase;

abstract class PublishedCase extends StoreCase
{
    protected const TINY = __DIR__ . '/../fixtures/published';

    /** A copy of a tiny model in `$this->dir`, with changes to one of its JSON files. */
    protected function copy(string $name, array $changes = [], string $file = 'config.json'): string
    {
        return $this->edited($name, [$file => $changes]);
    }

    /** The same with an edit for each of several files: keys to change, its whole contents, or null to delete it. */
    protected function edited(string $name, array $edits): string
    {
        [$from, $to] = [escapeshellarg(self::TINY . "/{$name}"), escapeshellarg($this->dir)];
        exec("rm -rf {$to} && cp -r {$from} {$to}");
        clearstatcache();
        foreach ($edits as $file => $edit) {
            $path = "{$this->dir}/{$file}";
            $old = is_array($edit) && is_file($path) ? json_decode(file_get_contents($path), true) : [];
            $edit === null
                ? unlink($path)
                : file_put_contents($path, is_string($edit) ? $edit : json_encode($edit + $old));
        }
        return $this->dir;
    }

    /** By model: the tiny ones and MiniLM, and with TALARIO_TEST_ALL_MODELS=1, the other real ones. */
    protected static function cases(string $task): array
    {
        $standIns = getenv('TALARIO_TEST_STAND_INS');
        $isRun = static fn($name) => (
            !str_contains($name, '/')
            || str_contains($name, 'all-MiniLM')
            || getenv('TALARIO_TEST_ALL_MODELS')
            || $standIns
        );
        $cases = [];
        foreach (array_filter(self::recorded($task), $isRun, ARRAY_FILTER_USE_KEY) as $name => $expected) {
            $folder = str_contains($name, '/') ? $standIns : self::TINY;
            $cases[$folder ? "{$folder}/{$name}" : $name] = $expected;
        }
        return $cases;
    }

    /** A language model's logits after each token of a text, or after each of some ids. */
    protected static function textLogits(string $model, string|array $text, ?string $quantize = null): Tensor
    {
        $run = static function (Repository $files) use ($text): Tensor {
            $family = Family::find($files, TextFamily::GENERATORS);
            $network = (new TransformerModel($family->spec, $family->loader(keepsHalf: true)))->eval();
            $ids = is_string($text) ? Tokenizer::of($files)->encode($text) : $text;
            return $network->logits($network->forward(new Tokens(Tensor::from([$ids])))[0]);
        };
        return Repository::load($model, null, $run, quantization: Quantization::tryFrom($quantize ?? ''));
    }

    protected static function images(): array
    {
        return array_map(static fn($name) => self::TINY . "/images/{$name}", self::recorded('images'));
    }

    protected static function recorded(string $key): mixed
    {
        $folder = getenv('TALARIO_TEST_STAND_INS');
        return json_decode(file_get_contents($folder ? "{$folder}/published.json" : self::TINY . '.json'), true)[$key];
    }
}
