<?php

declare(strict_types=1);

namespace Talario\Tests\Sdk;

use Talario\Pretrained\Embedder;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\Transcriber;
use Talario\Tests\Pretrained\Reciter;

/** The tiny models that the SDKs' tests configure. */
final class Models
{
    public const FIXTURES = __DIR__ . '/../fixtures';
    public const RECORDING = self::FIXTURES . '/media/recordings/speech.mp3';
    public const TEXTS = ['the cat sat', 'a dog ran off', 'PHP is a language'];

    /** 'thinker' always replies 'Stay home', and 'noise' follows only a grammar. */
    public static function entries(string $dir): array
    {
        $entry = static fn(string $class, string $folder) => ['class' => $class, 'repository' => $folder];
        $thinker = Reciter::write("{$dir}/thinker", ['<think>', 'It rains', ' a lot.', '</think>', 'Stay', ' home']);
        return [
            'thinker' => $entry(TextGenerator::class, $thinker),
            'caller' => $entry(TextGenerator::class, self::caller("{$dir}/caller")),
            'noise' => $entry(TextGenerator::class, self::FIXTURES . '/chat/model'),
            'search' => $entry(Embedder::class, self::FIXTURES . '/published/embedder'),
            'ranker' => $entry(Reranker::class, self::FIXTURES . '/published/reranker'),
            'speech' => $entry(Transcriber::class, self::FIXTURES . '/media/whisper'),
        ];
    }

    /** It asks for the weather in Oslo, and replies 'Wet' only if its template shows it the result 'rain'. */
    private static function caller(string $dir): string
    {
        $call = ['<tool_call>', "\n{\"name\": \"weather\", \"arguments\": {\"city\": \"Oslo\"}}\n", '</tool_call>'];
        $hasResult = "messages[-1].content == 'rain' and messages[-1].tool_call_id == messages[-2].tool_calls[0].id";
        return Reciter::write($dir, $call, "{% if {$hasResult} %}So:{% endif %}", ['So:', 'Wet']);
    }
}
